SECTIONS {
  .data : {
    QUAD(1)
    steps_begin = .;
    KEEP(*(.steps.1))
    late_steps = .;
    KEEP(*(.steps.2))
    steps_end = .;
    QUAD(1)
    ended = .;
    KEEP(*(.ended))
    QUAD(0)
    QUAD(1)
  }
} INSERT AFTER .data;

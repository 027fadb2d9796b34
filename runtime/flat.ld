/* One piece of read-only, position-independent code that starts with its directory. */
SECTIONS {
  .text 0 : { *(.directory) *(.text*) *(.rodata*) }
  .state : { *(.data*) *(.bss*) *(.got*) }
  /DISCARD/ : { *(.eh_frame*) *(.comment) *(.note*) }
}
ASSERT(SIZEOF(.state) == 0, "the run-time has nowhere to keep variables")

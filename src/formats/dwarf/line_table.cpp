#include "dwarf/line_table.h"

#include <utility>

#include "base/leb128.h"
#include "base/writer.h"

namespace binsmith::dwarf {
namespace {

// DW_LNS_* and DW_LNE_*
enum Opcode : uint8_t {
  extended,
  copy,
  advance_pc,
  advance_line,
  set_file,
  set_column,
  negate_stmt,
  set_basic_block,
  const_add_pc,
  fixed_advance_pc,
  set_prologue_end,
  set_epilogue_begin
};
enum ExtendedOpcode : uint8_t { end_sequence = 1, set_address, set_discriminator = 4 };

void add_row(Sequence& rows, const LineRow& row) {
  if (!rows.empty() && rows.back().address > row.address) return;
  if (!rows.empty() && rows.back().address == row.address) rows.pop_back();
  if (rows.empty() || rows.back().position != row.position) rows.push_back(row);
}

}  // namespace

LineTable::LineTable(const Unit& unit) : unit_(&unit), encoding_(unit.encoding) {
  const std::optional<Value> offset = unit.root().find(At::stmt_list);
  if (!offset) return;
  compilers_folder_ = unit.root().text(At::comp_dir);
  Reader in = unit.info->reader(Section::line);
  const Bytes section = in.rest();
  const uint64_t end = read_start(in.seek(offset->number), encoding_);
  in = Reader(section.substr(0, end), ".debug_line", encoding_.order).seek(in.offset());
  if (encoding_.version >= 5) {
    encoding_.address_size = in.u8();
    in.u8();  // The size of a segment selector.
  }
  const uint64_t header_length = in.word(encoding_.is_dwarf64);
  program_ = in;
  program_.take(header_length, "a header");
  header_ = program_.since(offset->number);

  instruction_size_ = in.u8();
  if (encoding_.version >= 4) in.u8();  // The operations in an instruction, which only VLIW machines have more of.
  starts_as_statement_ = in.u8() != 0;
  line_base_ = static_cast<int8_t>(in.u8());
  line_range_ = in.u8();
  const uint8_t opcode_base = in.u8();
  if (line_range_ == 0 || opcode_base == 0) in.fail("a header has a zero that makes no sense");
  operand_counts_ = in.take(opcode_base - 1U);
  if (encoding_.version >= 5) {
    folders_ = read_names(in);
    files_ = read_names(in);
  } else {
    read_old_names(in);
  }
}

std::vector<LineTable::Name> LineTable::read_names(Reader& in) const {
  enum Content : uint8_t { path = 1, directory_index };  // DW_LNCT_*
  std::vector<std::pair<uint64_t, uint64_t>> fields(in.u8());
  for (auto& [content, form] : fields) {
    content = read_leb128(in);
    form = read_leb128(in);
  }
  const uint64_t count = read_leb128(in);
  if (count > in.remaining()) in.fail("a list of files runs past its table");
  unit_->info->pay_for(count * (fields.size() + 1));
  std::vector<Name> names(count);
  for (Name& name : names) {
    for (const auto& [content, form] : fields) {
      const Value value = read_value(in, form, encoding_);
      if (content == path) name.text = unit_->text_of(value);
      if (content == directory_index) name.folder = value.number;
    }
  }
  return names;
}

// Before version 5 both lists count from one, and folder zero is the compiler's.
void LineTable::read_old_names(Reader& in) {
  folders_ = {{compilers_folder_}};
  files_ = {{}};
  for (Bytes name = in.c_string(); !name.empty(); name = in.c_string()) {
    unit_->info->pay_for(1);
    folders_.push_back({name});
  }
  for (Bytes name = in.c_string(); !name.empty(); name = in.c_string()) {
    unit_->info->pay_for(1);
    files_.push_back({name, read_leb128(in)});
    read_leb128(in);  // Its time.
    read_leb128(in);  // Its size.
  }
}

std::filesystem::path LineTable::path_of(uint64_t file) const {
  if (file >= files_.size() || files_[file].text.empty() || files_[file].folder >= folders_.size()) return "";
  const Name& name = files_[file];
  // An absolute part replaces all before it.
  std::filesystem::path path = compilers_folder_.empty() ? folders_[0].text : compilers_folder_;
  if (name.folder != 0) path /= folders_[name.folder].text;
  return path / name.text;
}

// Calls `visit` with each sequence.
template <typename Visit>
void LineTable::run(Visit visit) const {
  const FullRow initial{{0, {1, 1, 0}}, 0, starts_as_statement_};
  const size_t opcode_base = operand_counts_.size() + 1;
  FullSequence rows;
  FullRow row = initial;
  const auto emit = [&] {
    rows.push_back(row);
    row = {row, 0, row.is_statement};
  };
  const auto advance = [&](uint64_t instructions) { row.address += instructions * instruction_size_; };
  const auto run_extended = [&](Reader in) {
    const uint8_t opcode = in.u8();
    if (opcode == set_address) row.address = in.word(in.remaining() == 8);
    if (opcode == set_discriminator) row.discriminator = static_cast<uint32_t>(read_leb128(in));
    if (opcode != end_sequence) return;
    rows.push_back({{row.address, {}}});
    visit(rows);
    rows.clear();
    row = initial;
  };

  unit_->info->pay_for(program_.remaining());
  for (Reader in = program_; !in.at_end();) {
    const uint8_t opcode = in.u8();
    if (opcode >= opcode_base) {
      advance((opcode - opcode_base) / line_range_);
      row.position.line += static_cast<uint32_t>(line_base_ + static_cast<int>((opcode - opcode_base) % line_range_));
      emit();
      continue;
    }
    // clang-format off
    switch (opcode) {
      case extended: run_extended({in.take(read_leb128(in)), "an opcode in .debug_line", encoding_.order}); break;
      case copy: emit(); break;
      case advance_pc: advance(read_leb128(in)); break;
      case advance_line: row.position.line += static_cast<uint32_t>(read_signed_leb128(in)); break;
      case set_file: row.position.file = static_cast<uint32_t>(read_leb128(in)); break;
      case set_column: row.position.column = static_cast<uint32_t>(read_leb128(in)); break;
      case negate_stmt: row.is_statement = !row.is_statement; break;
      case set_prologue_end: row.ends_prologue = true; break;
      case set_epilogue_begin: row.starts_epilogue = true; break;
      case const_add_pc: advance((255 - opcode_base) / line_range_); break;
      case fixed_advance_pc: row.address += in.u16(); break;
      default:
        for (auto left = static_cast<uint8_t>(operand_counts_[opcode - 1U]); left > 0; --left) read_leb128(in);
    }
    // clang-format on
  }
}

std::vector<Sequence> LineTable::sequences() const {
  std::vector<Sequence> sequences;
  run([&](const FullSequence& all) {
    Sequence rows;
    for (const FullRow& row : all) add_row(rows, row);
    if (rows.size() > 1 && rows.back().position == Position{}) sequences.push_back(std::move(rows));
  });
  return sequences;
}

std::vector<FullSequence> LineTable::full_sequences() const {
  std::vector<FullSequence> sequences;
  run([&](const FullSequence& rows) { sequences.push_back(rows); });
  return sequences;
}

std::string LineTable::with_rows(std::span<const FullSequence> sequences) const {
  const size_t opcode_base = operand_counts_.size() + 1;
  if (opcode_base <= fixed_advance_pc || instruction_size_ == 0) program_.fail("a line table lacks standard opcodes");
  std::string out(header_);
  const auto put = [&](Opcode opcode, uint64_t operand) { append_leb128(out += static_cast<char>(opcode), operand); };
  const auto put_extended = [&](ExtendedOpcode opcode, Bytes operand) {
    put(extended, operand.size() + 1);
    (out += static_cast<char>(opcode)) += operand;
  };
  for (const FullSequence& rows : sequences) {
    FullRow last{{0, {1, 1, 0}}, 0, starts_as_statement_};
    for (const FullRow& row : rows) {
      std::string operand;
      uint64_t steps = (row.address - last.address) / instruction_size_;
      if (&row == &rows.front() || row.address < last.address ||
          last.address + steps * instruction_size_ != row.address) {
        append_raw(operand, row.address);
        put_extended(set_address, std::exchange(operand, {}));
        steps = 0;
      }
      if (&row == &rows.back()) {
        put(advance_pc, steps);
        put_extended(end_sequence, {});
        break;
      }
      if (row.position.file != last.position.file) put(set_file, row.position.file);
      if (row.position.column != last.position.column) put(set_column, row.position.column);
      if (row.is_statement != last.is_statement) out += static_cast<char>(negate_stmt);
      if (row.ends_prologue) out += static_cast<char>(set_prologue_end);
      if (row.starts_epilogue) out += static_cast<char>(set_epilogue_begin);
      if (row.discriminator != 0) {
        append_leb128(operand, row.discriminator);
        put_extended(set_discriminator, operand);
      }
      // One byte can move both the line and the address a little, and add the row.
      const int64_t lines = int64_t{row.position.line} - last.position.line;
      const auto above_base = static_cast<uint64_t>(lines - line_base_);
      if (above_base < line_range_ && steps < 256 && opcode_base + above_base + steps * line_range_ < 256) {
        out += static_cast<char>(opcode_base + above_base + steps * line_range_);
      } else {
        if (lines != 0) append_signed_leb128(out += static_cast<char>(advance_line), lines);
        if (steps != 0) put(advance_pc, steps);
        out += static_cast<char>(copy);
      }
      last = row;
    }
  }
  encoding_.is_dwarf64 ? store_raw<uint64_t>(&out[4], out.size() - 12)
                       : store_raw(out.data(), static_cast<uint32_t>(out.size() - 4));
  return out;
}

}  // namespace binsmith::dwarf

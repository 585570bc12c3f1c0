#include "symbols/unwinder.h"

#include <dwarf.h>

#include <cstring>

namespace latescope {
namespace {

constexpr size_t kDeepest = 4096;
// Entry code pushes no more than this before its first call.
constexpr uint64_t kEntryFrame = 32;

std::optional<uint64_t> read_word(const StackCopy& stack, uint64_t address) {
  uint64_t word = 0;
  const uint64_t offset = address - stack.address;
  if (offset >= stack.bytes.size() || stack.bytes.size() - offset < sizeof word)
    return std::nullopt;
  std::memcpy(&word, &stack.bytes[offset], sizeof word);
  return word;
}

std::optional<uint64_t> apply(uint8_t operation, uint64_t a, uint64_t b) {
  switch (operation) {
    case DW_OP_plus:
      return a + b;
    case DW_OP_minus:
      return a - b;
    case DW_OP_mul:
      return a * b;
    case DW_OP_and:
      return a & b;
    case DW_OP_or:
      return a | b;
    case DW_OP_shl:
      return b < 64 ? a << b : 0;
    case DW_OP_ge:
      return static_cast<int64_t>(a) >= static_cast<int64_t>(b) ? 1 : 0;
    default:
      return std::nullopt;
  }
}

// The value that the operation pushes, if that is all that it does.
std::optional<uint64_t> operand_of(const Dwarf_Op& op, const Registers& registers, uint64_t frame) {
  if (op.atom == DW_OP_call_frame_cfa) return frame;
  if ((op.atom == DW_OP_bregx || op.atom == DW_OP_regx) && op.number < registers.size()) {
    return registers[op.number] + (op.atom == DW_OP_bregx ? op.number2 : 0);
  }
  if (const size_t number = op.atom - DW_OP_breg0; number < registers.size()) {
    return registers[number] + op.number;
  }
  if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) return op.atom - DW_OP_lit0;
  if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) return op.number;
  return std::nullopt;
}

// The operations that compilers, linkers and hand-written assembly put in unwind tables.
std::optional<uint64_t> evaluate(const UnwindRow::Expression& expression,
                                 const Registers& registers, uint64_t frame,
                                 const StackCopy& stack) {
  std::array<uint64_t, 8> values;
  size_t count = 0;
  for (const Dwarf_Op& op : expression) {
    std::optional<uint64_t> result = operand_of(op, registers, frame);
    if (!result) {
      if (count == 0) return std::nullopt;
      if (op.atom == DW_OP_stack_value) break;
      const uint64_t last = values[--count];
      if (op.atom == DW_OP_drop) continue;
      if (op.atom == DW_OP_plus_uconst) {
        result = last + op.number;
      } else if (op.atom == DW_OP_deref) {
        result = read_word(stack, last);
      } else if (count != 0) {
        result = apply(op.atom, values[--count], last);
      }
    }
    if (!result || count == values.size()) return std::nullopt;
    values[count++] = *result;
  }
  return count == 0 ? std::nullopt : std::optional(values[count - 1]);
}

bool step_by_row(const UnwindRow& row, const StackCopy& stack, Registers& registers) {
  const auto frame = evaluate(row.frame_address, registers, 0, stack);
  if (!frame) return false;
  const Registers callee = registers;
  registers[kStackPointer] = *frame;
  for (const auto& [number, expression] : row.registers) {
    auto value = evaluate(expression, callee, *frame, stack);
    const uint8_t last = expression.back().atom;
    if (value && last != DW_OP_stack_value && last != DW_OP_regx) value = read_word(stack, *value);
    registers[number] = value.value_or(0);
  }
  return true;
}

// The return address is at `slot`.
void step_from(uint64_t slot, const StackCopy& stack, Registers& registers) {
  registers[kProgramCounter] = read_word(stack, slot).value_or(0);
  registers[kStackPointer] = slot + 8;
}

}  // namespace

bool unwind(const AddressSpace& space, const StackCopy& stack, std::vector<CodeAddress>& frames) {
  frames.clear();
  Registers registers = stack.registers;
  bool was_interrupted = true;  // As opposed to having made a call.
  while (frames.size() < kDeepest) {
    const uint64_t address = registers[kProgramCounter] - (was_interrupted ? 0 : 1);
    const AddressSpace::Region* region = space.find(address);
    if (region == nullptr) return false;
    const auto own =
        region->binary ? region->binary->address_of(address - region->bias) : std::nullopt;
    const CodeAddress& code =
        frames.emplace_back(CodeAddress{region, own.value_or(address), own.has_value()});
    const UnwindRow* row = code.is_in_binary ? &region->binary->row_at(code.address) : nullptr;
    const uint64_t floor = registers[kStackPointer];

    if (row != nullptr && !row->frame_address.empty()) {
      if (row->is_outermost) return true;
      if (!step_by_row(*row, stack, registers)) return false;
      if (!row->is_signal_frame && registers[kStackPointer] < floor) return false;
      was_interrupted = row->is_signal_frame;
    } else if (stack.top - floor <= kEntryFrame) {
      return true;
    } else if (std::exchange(was_interrupted, false) && row != nullptr &&
               (row->is_frameless || is_at_system_call(registers))) {
      // libc's clone leaves its system call out of the table, since it returns on two stacks.
      step_from(floor, stack, registers);
    } else {
      // Code in a file that could not be read is more likely to have a table than a frame pointer.
      if (region->binary && !code.is_in_binary) return false;
      const uint64_t frame = registers[kFramePointer];
      // In other code, the register may be in use for anything.
      if (frame == 0) return code.is_in_binary && region->binary->go().find(code.address);
      const auto saved = read_word(stack, frame);
      if (!saved || frame < floor || frame % 8 != 0) return false;
      registers[kFramePointer] = *saved;
      step_from(frame + 8, stack, registers);
    }
  }
  return false;
}

}  // namespace latescope

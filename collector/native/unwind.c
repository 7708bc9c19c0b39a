#include "collector/native/unwind.h"

#include <dwarf.h>
#include <string.h>

#define EXPRESSION_DEPTH_MAX 8
#define FRAME_POINTER 6

#ifdef __aarch64__
/* x19 to x30 outlive a call. A return address may be signed in its upper bits. */
#define KEPT_REGISTERS 0x7ff80000ULL
#define ADDRESS_MASK ((1ULL << 48) - 1)
#else
/* rbx, rbp and r12 to r15. */
#define KEPT_REGISTERS 0xf048ULL
#define ADDRESS_MASK UINT64_MAX
#endif

struct unwinding unwinding_begin(const struct native_record *record)
{
	struct unwinding unwinding = {
		.known = (1ULL << (DWARF_IP + 1)) - 1, .interrupted = true, .record = record};

	memcpy(unwinding.registers, record->registers, sizeof(unwinding.registers));
	return unwinding;
}

uint64_t unwinding_position(const struct unwinding *unwinding)
{
	return unwinding->registers[DWARF_IP] - !unwinding->interrupted;
}

static bool load(const struct unwinding *unwinding, uint64_t address, uint64_t *ret)
{
	const struct native_record *record = unwinding->record;
	uint64_t offset = address - record->registers[DWARF_SP];

	if (offset >= record->stack_bytes || record->stack_bytes - offset < sizeof(*ret))
		return false;
	memcpy(ret, record->stack + offset, sizeof(*ret));
	return true;
}

static bool get_register(const struct unwinding *unwinding, uint64_t number, uint64_t offset, uint64_t *ret)
{
	if (number >= NATIVE_REGISTERS || !(unwinding->known >> number & 1))
		return false;
	*ret = unwinding->registers[number] + offset;
	return true;
}

/* An operation that pushes a value. */
static bool operand(const struct unwinding *unwinding, const Dwarf_Op *op, uint64_t frame_base, uint64_t *ret)
{
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return get_register(unwinding, op->atom - DW_OP_breg0, op->number, ret);
	if (op->atom == DW_OP_bregx)
		return get_register(unwinding, op->number, op->number2, ret);
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*ret = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*ret = op->number;
	else if (op->atom == DW_OP_call_frame_cfa)
		*ret = frame_base;
	else
		return false;
	return true;
}

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
	if (atom == DW_OP_plus)
		*left += right;
	else if (atom == DW_OP_minus)
		*left -= right;
	else if (atom == DW_OP_and)
		*left &= right;
	else if (atom == DW_OP_shl)
		*left <<= right % 64;
	else if (atom == DW_OP_ge)
		*left = (int64_t)*left >= (int64_t)right;
	else
		return false;
	return true;
}

/* Knows what compilers and linkers write: offsets, and the expressions of stubs and signal frames. */
static bool evaluate(const struct unwinding *unwinding, const Dwarf_Op *ops, size_t count,
                     uint64_t frame_base, uint64_t *ret)
{
	uint64_t stack[EXPRESSION_DEPTH_MAX];
	size_t depth = 0;

	for (const Dwarf_Op *op = ops; op < ops + count; op++) {
		if (depth < EXPRESSION_DEPTH_MAX && operand(unwinding, op, frame_base, &stack[depth]))
			depth++;
		else if (depth && op->atom == DW_OP_plus_uconst)
			stack[depth - 1] += op->number;
		else if (depth > 1 && combine(op->atom, &stack[depth - 2], stack[depth - 1]))
			depth--;
		else if (!depth || op->atom != DW_OP_deref ||
		         !load(unwinding, stack[depth - 1], &stack[depth - 1]))
			return false;
	}
	if (depth)
		*ret = stack[depth - 1];
	return depth > 0;
}

enum recovery {
	RECOVERY_FAILED,
	RECOVERY_DONE,
	RECOVERY_UNDEFINED,
};

static enum recovery recover(const struct unwinding *unwinding, Dwarf_Frame *rules, int number,
                             uint64_t frame_base, uint64_t *ret)
{
	Dwarf_Op room[3];
	Dwarf_Op *ops;
	size_t count;
	uint64_t address;

	if (dwarf_frame_register(rules, number, room, &ops, &count) != 0)
		return RECOVERY_FAILED;
	if (!count && ops)
		return RECOVERY_UNDEFINED;
	if (!count || ops[0].atom == DW_OP_regx)
		return get_register(unwinding, count ? ops[0].number : (uint64_t)number, 0, ret);
	if (ops[count - 1].atom == DW_OP_stack_value)
		return evaluate(unwinding, ops, count - 1, frame_base, ret);
	if (!evaluate(unwinding, ops, count, frame_base, &address))
		return RECOVERY_FAILED;
	/* An epilogue has popped it, and the rules do not say so. */
	if (address < unwinding->record->registers[DWARF_SP])
		return get_register(unwinding, number, 0, ret);
	return load(unwinding, address, ret);
}

enum unwind_step unwinding_step(struct unwinding *unwinding, Dwarf_Frame *rules)
{
	struct unwinding caller = {.record = unwinding->record, .known = 1ULL << DWARF_IP | 1ULL << DWARF_SP};
	int return_register = dwarf_frame_info(rules, NULL, NULL, &caller.interrupted);
	uint64_t *frame_base = &caller.registers[DWARF_SP];
	Dwarf_Op *ops;
	size_t count;

	if (return_register < 0 || dwarf_frame_cfa(rules, &ops, &count) != 0 ||
	    !evaluate(unwinding, ops, count, 0, frame_base))
		return UNWIND_FAILED;

	enum recovery recovery =
		recover(unwinding, rules, return_register, *frame_base, &caller.registers[DWARF_IP]);
	if (recovery == RECOVERY_UNDEFINED)
		return UNWIND_AT_ROOT;
	if (recovery == RECOVERY_FAILED || !caller.registers[DWARF_IP])
		return UNWIND_FAILED;

	for (int number = 0; number < DWARF_IP; number++) {
		if (!(KEPT_REGISTERS >> number & 1))
			continue;
		recovery = recover(unwinding, rules, number, *frame_base, &caller.registers[number]);
		/* What a function does not save, it has not changed. */
		if (recovery == RECOVERY_UNDEFINED)
			recovery = get_register(unwinding, number, 0, &caller.registers[number]);
		caller.known |= (uint64_t)(recovery == RECOVERY_DONE) << number;
	}
	caller.registers[DWARF_IP] &= ADDRESS_MASK;
	*unwinding = caller;
	return UNWIND_STEPPED;
}

bool rules_use_frame_pointer(Dwarf_Frame *rules)
{
	Dwarf_Op *ops;
	size_t count;

	/* On arm64 the rules go by the stack pointer either way, so its stacks are always copied. */
	return rules && dwarf_frame_cfa(rules, &ops, &count) == 0 && count == 1 &&
	       ops[0].atom == DW_OP_bregx && ops[0].number == FRAME_POINTER &&
	       ops[0].number2 == 2 * sizeof(uint64_t);
}

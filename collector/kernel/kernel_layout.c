#include "collector/kernel/kernel_layout.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <string.h>

#include "common/memory.h"

/* The offset in bytes, or -1. Looks into unnamed structs and unions too. */
static int member_offset(const struct btf *btf, int type_id, const char *name)
{
	const struct btf_type *type = type_id > 0 ? btf__type_by_id(btf, type_id) : NULL;

	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *member_name = btf__name_by_offset(btf, member->name_off);
		int offset = btf_member_bit_offset(type, i) / 8;

		if (strcmp(member_name, name) == 0)
			return offset;

		int inner =
			member_name[0] ? -1 : member_offset(btf, btf__resolve_type(btf, member->type), name);
		if (inner >= 0)
			return offset + inner;
	}
	return -1;
}

struct kernel_layout kernel_layout_find(void)
{
	struct kernel_layout layout = {0};
	const struct {
		__u32 *field;
		const char *type;
		const char *member;
	} wanted[] = {
		{&layout.task_files, "task_struct", "files"},
		{&layout.files_table, "files_struct", "fdt"},
		{&layout.table_size, "fdtable", "max_fds"},
		{&layout.table_files, "fdtable", "fd"},
		{&layout.file_private, "file", "private_data"},
		{&layout.socket_file, "socket", "file"},
		{&layout.socket_sock, "socket", "sk"},
		{&layout.sock_family, "sock_common", "skc_family"},
		{&layout.sock_port, "sock_common", "skc_dport"},
		{&layout.sock_address, "sock_common", "skc_daddr"},
		/* Last, since a kernel without IPv6 lacks it and does not need it. */
		{&layout.sock_address6, "sock_common", "skc_v6_daddr"},
	};
	size_t found = 0;

	if (libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, BPF_FUNC_task_pt_regs, NULL) != 1)
		return layout;

	struct btf *btf = btf__parse_raw("/sys/kernel/btf/vmlinux");
	for (; btf && found < ARRAY_LENGTH(wanted); found++) {
		int type_id = btf__find_by_name_kind(btf, wanted[found].type, BTF_KIND_STRUCT);
		int offset = member_offset(btf, type_id, wanted[found].member);

		if (offset < 0)
			break;
		*wanted[found].field = offset;
	}
	btf__free(btf);

	layout.known = true;
	return found >= ARRAY_LENGTH(wanted) - 1 ? layout : (struct kernel_layout){0};
}

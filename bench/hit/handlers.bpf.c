/* Handlers that do ever more of what the real ones do. Each counts a hit once all its work has succeeded. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "bench/hit/frames.h"

__u64 hits = 0;
__u64 innermost_frame = 0;

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, __u64);
} threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64);
} scratch SEC(".maps");

static __always_inline int use_maps(void)
{
	__u64 task = bpf_get_current_task();
	__u64 now_ns = bpf_ktime_get_ns();
	__u32 slot = 0;
	__u64 *latest_ns = bpf_map_lookup_elem(&threads, &task);
	__u64 *gap_ns = bpf_map_lookup_elem(&scratch, &slot);

	if (!gap_ns)
		return -1;
	*gap_ns = latest_ns ? now_ns - *latest_ns : 0;
	return bpf_map_update_elem(&threads, &task, &now_ns, BPF_ANY);
}

static __always_inline int read_frames(void)
{
	struct fake_frame frame = {.previous = (const void *)innermost_frame};
	struct fake_function function;
	struct fake_name name;

	for (int i = 0; i < FRAME_COUNT; i++) {
		if (bpf_probe_read_user(&frame, sizeof(frame), frame.previous) < 0 ||
		    bpf_probe_read_user(&function, sizeof(function), frame.function) < 0 ||
		    bpf_probe_read_user(&name, sizeof(name), function.name) < 0)
			return -1;
	}
	return 0;
}

#define HANDLER(section, name, succeeded) \
	SEC(section) int name(void *context) \
	{ \
		hits += (succeeded); \
		return 0; \
	}

HANDLER("uprobe", empty_uprobe, 1)
HANDLER("uprobe", maps_uprobe, use_maps() == 0)
HANDLER("uprobe", frames_uprobe, use_maps() == 0 && read_frames() == 0)
HANDLER("perf_event", empty_event, 1)
HANDLER("raw_tracepoint/signal_generate", empty_tracepoint, 1)

char LICENSE[] SEC("license") = "Dual MIT/GPL";

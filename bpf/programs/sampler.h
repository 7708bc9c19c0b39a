/* The CPU profile. */
#pragma once

#include "bpf/programs/requests.h"

SEC("perf_event")
int apm_sample(struct bpf_perf_event_data *context)
{
	struct visit visit;

	if (!visit_begin(&visit, enter(context)))
		return 0;

	visit.scratch->walk.leaf_line = LEAF_LINE_REGISTER;
	visit.scratch->walk.frame_register = REGISTER_FRAME(&context->regs);
	visit.scratch->walk.opline_register = REGISTER_OPLINE(&context->regs);

	struct sample_record record = {
		.header = header_for(visit.thread, RECORD_SAMPLE, visit.scratch->header.at_ns),
		.stack = walk_stack(visit.slot, current_frame(&visit), STACK_DEPTH_MAX),
	};
	send_detail(visit.thread, &record.header, sizeof(record));
	notice_response(&visit);
	visit_end(&visit);
	return 0;
}

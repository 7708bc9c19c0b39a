/* Every way in which data can go missing. Stored and served by name. */
#pragma once

#define LOSSES(X) \
	X(ring_full, "an event was dropped: the collector fell behind") \
	X(request_lost, "a request was not counted: its start or its end was not seen") \
	X(late_attach, "a worker served requests before its probes were in place") \
	X(threads_full, "a request was not counted: too many workers") \
	X(frame_fault, "a PHP frame could not be read") \
	X(walker_busy, "a stack was not read: the kernel's buffers were all in use") \
	X(probe_shed, "a native function's calls are not timed: there were too many") \
	X(store_behind, "a batch was dropped: the database could not be written in time")

enum loss {
#define X(name, meaning) LOSS_##name,
	LOSSES(X)
#undef X
	LOSS_COUNT
};

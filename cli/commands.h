/* Each returns an exit status, or a negative errno that it has logged. */
#pragma once

#include "cli/options.h"

int command_run(struct options *options);
int command_serve(struct options *options);
int command_http(struct options *options);
int command_record(struct options *options);
int command_doctor(struct options *options);

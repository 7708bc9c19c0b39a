/* Command-line PHP. It has no requests to trap, and no uprobe is put into its executable. */
#pragma once

#include "collector/discover/process.h"

enum process_step script_attach(struct attacher *attacher, struct process *process);

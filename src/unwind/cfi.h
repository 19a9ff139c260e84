/* Has libdw interpret one function's CFI, and boils the result down to a Rule. */
#pragma once

#include "arch.h"

bool cfi_rule(const Arch *arch, const FrameDescription *entry, uint64_t address, Rule *rule,
              AddressRange *row);

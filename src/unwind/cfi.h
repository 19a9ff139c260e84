/* Has libdw interpret one function's CFI, and converts the row at an address to a Rule. */
#pragma once

#include "arch.h"

bool cfi_rule(const Arch *arch, const FrameDescription *entry, uint64_t address, Rule *rule,
              AddressRange *row);

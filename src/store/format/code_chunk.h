/* CHUNK_CODE: the machine code of one hot function, with its lines. */
#pragma once

#include "drilltop/model/code.h"
#include "format.h"

/* NULL where it would pass the limit on payloads. */
Chunk *code_encode(const Code *code);
/* NULL where it is malformed. With `only_stamps`, only the hashes of source files are read. */
Code *code_decode(const Chunk *chunk, bool only_stamps);

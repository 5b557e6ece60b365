#pragma once

// The files of this folder give the JSON name of every stored member, in file order. Reading and
// writing both walk these lists. A field may be added to a released format only if it can be
// absent: an optional or a container.
#define DDPBENCH_FIELD(member) visit(#member, value.member)

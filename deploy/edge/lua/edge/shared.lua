-- Fixed memory that all workers share. Unlike a dictionary it evicts nothing and needs no lock.
local ffi = require('ffi')

ffi.cdef([[
  void *mmap(void *address, size_t length, int protection, int flags, int fd, long at);
  int munmap(void *address, size_t length);
]])

local READ_WRITE = 0x3
local SHARED_ANONYMOUS = ffi.os == 'Linux' and 0x21 or 0x1001

local shared = {}

-- Zeroed. Call it while the master loads a module, before the workers are forked.
function shared.new(ctype, count)
  local bytes = ffi.sizeof(ctype) * (count or 1)
  local memory = ffi.C.mmap(nil, bytes, READ_WRITE, SHARED_ANONYMOUS, -1, 0)
  assert(ffi.cast('intptr_t', memory) ~= -1, 'cannot allocate shared memory')
  -- A reload allocates afresh, and the master would otherwise keep the old memory for ever.
  local pointer = ffi.cast(ffi.typeof('$ *', ffi.typeof(ctype)), memory)
  return ffi.gc(pointer, function() ffi.C.munmap(memory, bytes) end)
end

-- Keeps the compiler and the processor from reordering memory access, as any lock does.
function shared.barrier()
  ngx.shared.fills:get('barrier')
end

return shared

-- The microtask queue, and the ambient context that follows each job.
local js = require("core.values")

local context
-- Four entries a job. Jobs queued while one batch runs make up the next.
local queue, size, spare = {}, 0, {}

function js.get_context()
  return context
end

function js.set_context(value)
  context = value
end

local function enqueue_in(job_context, job, first, second)
  queue[size + 1], queue[size + 2], queue[size + 3], queue[size + 4] = job, first, second, job_context
  size = size + 4
end
js.enqueue_in = enqueue_in

function js.enqueue(job, first, second)
  enqueue_in(context, job, first, second)
end

function js.run_jobs()
  local outer = context
  while size > 0 do
    local batch, count = queue, size
    queue, size, spare = spare, 0, batch
    for at = 1, count, 4 do
      local job, first, second = batch[at], batch[at + 1], batch[at + 2]
      context = batch[at + 3]
      batch[at + 1], batch[at + 2], batch[at + 3] = false, false, false
      job(first, second)
    end
    js.poll_interrupt()
  end
  context = outer
end

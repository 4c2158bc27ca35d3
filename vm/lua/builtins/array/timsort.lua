-- Timsort, making the same comparisons as Node, so that even an inconsistent comparator such as
-- `(a, b) => a.n > b.n ? 1 : -1` gives the same order.
--
-- A `sort` is `{list, precedes, context}`, and `precedes(context, a, b)` says that `a` goes before `b`.

local poll = require("core.js").poll

local rshift = bit.rshift

local GALLOP_AFTER = 7

local function shortest_run(count)
  local odd = 0
  while count >= 64 do count, odd = rshift(count, 1), bit.bor(odd, count % 2) end
  return count + odd
end

-- The last index of the ordered run that starts at `first`. A descending one is turned around.
local function find_run(sort, first, limit)
  if first == limit then return first end
  local list, precedes, context = sort.list, sort.precedes, sort.context
  local last = first + 1
  local descends = precedes(context, list[last], list[first])
  while last < limit and precedes(context, list[last + 1], list[last]) == descends do last = last + 1 end
  if descends then
    for offset = 0, rshift(last - first + 1, 1) - 1 do
      list[first + offset], list[last - offset] = list[last - offset], list[first + offset]
    end
  end
  return last
end

local function insert(sort, first, index)
  local list, precedes, context = sort.list, sort.precedes, sort.context
  local item, low, high = list[index], first, index
  while low < high do
    local middle = rshift(low + high, 1)
    if precedes(context, item, list[middle]) then high = middle else low = middle + 1 end
  end
  for position = index, low + 1, -1 do list[position] = list[position - 1] end
  list[low] = item
end

local function is_before(sort, item, key) return sort.precedes(sort.context, item, key) end
local function is_not_after(sort, item, key) return not sort.precedes(sort.context, key, item) end

-- How many of `list[first..last]` pass `test` against `key`, searching in doubling steps from `start`.
local function gallop(sort, test, key, list, first, last, start)
  local passing, failing, step = first - 1, last + 1, 1
  if test(sort, list[start], key) then
    passing = start
    while start + step <= last and test(sort, list[start + step], key) do passing, step = start + step, 2 * step + 1 end
    failing = math.min(start + step, failing)
  else
    failing = start
    while start - step >= first and not test(sort, list[start - step], key) do
      failing, step = start - step, 2 * step + 1
    end
    passing = math.max(start - step, passing)
  end
  while passing + 1 < failing do
    local middle = rshift(passing + 1 + failing, 1)
    if test(sort, list[middle], key) then passing = middle else failing = middle end
  end
  return failing - first
end

-- A merge copies the shorter run aside and fills `list` from that run's end, moving in `direction`.
-- `spare_at`, `kept_at` and `to` are the next places in the copy, in the other run and in the result.

local function take_spare(sort, count)
  local list, spare, from, to, direction = sort.list, sort.spare, sort.spare_at, sort.to, sort.direction
  for offset = 0, count - 1 do list[to + offset * direction] = spare[from + offset * direction] end
  sort.spare_at, sort.to, sort.spare_left = from + count * direction, to + count * direction, sort.spare_left - count
end

local function take_kept(sort, count)
  local list, from, to, direction = sort.list, sort.kept_at, sort.to, sort.direction
  for offset = 0, count - 1 do list[to + offset * direction] = list[from + offset * direction] end
  sort.kept_at, sort.to, sort.kept_left = from + count * direction, to + count * direction, sort.kept_left - count
end

-- The last item of the copy is known to belong at the far end.
local function is_merged(sort) return sort.kept_left == 0 or sort.spare_left <= 1 end

-- Takes one item at a time, until a run has won often enough in a row.
local function merge_singly(sort)
  local list, spare, precedes, context = sort.list, sort.spare, sort.precedes, sort.context
  local spare_at, kept_at, to, direction = sort.spare_at, sort.kept_at, sort.to, sort.direction
  local spare_left, kept_left, threshold, spare_wins, kept_wins = sort.spare_left, sort.kept_left, sort.threshold, 0, 0
  repeat
    local right, left = list[kept_at], spare[spare_at]
    if direction < 0 then right, left = left, right end
    if precedes(context, right, left) then
      list[to], kept_at, kept_left = list[kept_at], kept_at + direction, kept_left - 1
      kept_wins, spare_wins = kept_wins + 1, 0
    else
      list[to], spare_at, spare_left = spare[spare_at], spare_at + direction, spare_left - 1
      spare_wins, kept_wins = spare_wins + 1, 0
    end
    to = to + direction
  until kept_left == 0 or spare_left == 1 or kept_wins + spare_wins >= threshold
  sort.spare_at, sort.kept_at, sort.to, sort.spare_left, sort.kept_left = spare_at, kept_at, to, spare_left, kept_left
end

-- How many of the `left` items from `at` on come before `key` in the direction of the merge.
local function count_leading(sort, test, key, list, at, left)
  if sort.direction > 0 then return gallop(sort, test, key, list, at, at + left - 1, at) end
  return left - gallop(sort, test, key, list, at - left + 1, at, at)
end

-- Each takes a stretch of one run and then an item of the other, and gives the stretch's length.
local function gallop_spare(sort, test)
  local count = count_leading(sort, test, sort.list[sort.kept_at], sort.spare, sort.spare_at, sort.spare_left)
  take_spare(sort, count)
  if not is_merged(sort) then take_kept(sort, 1) end
  return count
end

local function gallop_kept(sort, test)
  local count = count_leading(sort, test, sort.spare[sort.spare_at], sort.list, sort.kept_at, sort.kept_left)
  take_kept(sort, count)
  if not is_merged(sort) then take_spare(sort, 1) end
  return count
end

local function merge_in_stretches(sort)
  local gallop_left, gallop_right = gallop_spare, gallop_kept
  if sort.direction < 0 then gallop_left, gallop_right = gallop_kept, gallop_spare end
  sort.threshold = sort.threshold + 1
  repeat
    sort.threshold = math.max(sort.threshold - 1, 1)
    local from_left = gallop_left(sort, is_not_after)
    if is_merged(sort) then return end
    local from_right = gallop_right(sort, is_before)
    if is_merged(sort) then return end
  until from_left < GALLOP_AFTER and from_right < GALLOP_AFTER
  sort.threshold = sort.threshold + 1
end

-- Merges `list[first..middle]` with `list[middle + 1..last]`.
local function merge(sort, first, middle, last)
  local list, spare = sort.list, sort.spare
  first = first + gallop(sort, is_not_after, list[middle + 1], list, first, middle, first)
  if first > middle then return end
  last = middle + gallop(sort, is_before, list[middle], list, middle + 1, last, last)
  if last == middle then return end

  local left_count, right_count = middle - first + 1, last - middle
  if left_count <= right_count then
    for index = 1, left_count do spare[index] = list[first + index - 1] end
    sort.direction, sort.to, sort.spare_at, sort.kept_at = 1, first, 1, middle + 1
    sort.spare_left, sort.kept_left = left_count, right_count
  else
    for index = 1, right_count do spare[index] = list[middle + index] end
    sort.direction, sort.to, sort.spare_at, sort.kept_at = -1, last, right_count, middle
    sort.spare_left, sort.kept_left = right_count, left_count
  end
  take_kept(sort, 1)
  while not is_merged(sort) do
    poll()
    merge_singly(sort)
    if not is_merged(sort) then merge_in_stretches(sort) end
  end
  take_kept(sort, sort.kept_left)
  take_spare(sort, sort.spare_left)
end

-- Run `n` ends at `ends[n]`.
local function size(ends, run) return ends[run] - ends[run - 1] end

local function is_too_short(ends, run)
  return run >= 1 and size(ends, run) <= size(ends, run + 1) + size(ends, run + 2)
end

-- Merges pending runs until their lengths shrink fast enough, or until one is left.
local function collapse(sort, ends, is_final)
  while #ends > 1 do
    local run = #ends - 1
    if is_final or is_too_short(ends, run - 1) or is_too_short(ends, run - 2) then
      if run > 1 and size(ends, run - 1) < size(ends, run + 1) then run = run - 1 end
    elseif size(ends, run) > size(ends, run + 1) then
      return
    end
    merge(sort, ends[run - 1] + 1, ends[run], ends[run + 1])
    table.remove(ends, run)
  end
end

-- Sorts a run of at least `shortest` items from `first` on, and gives its last index.
local function make_run(sort, first, shortest, count)
  local ordered_to = find_run(sort, first, count)
  local last = math.max(ordered_to, math.min(first + shortest - 1, count))
  for index = ordered_to + 1, last do insert(sort, first, index) end
  return last
end

return function(list, count, precedes, context)
  if count < 2 then return end
  local sort = { list = list, precedes = precedes, context = context }
  local shortest = shortest_run(count)
  local last = make_run(sort, 1, shortest, count)
  if last == count then return end
  sort.spare, sort.threshold = {}, GALLOP_AFTER
  local ends = { [0] = 0, last }
  while last < count do
    poll()
    last = make_run(sort, last + 1, shortest, count)
    ends[#ends + 1] = last
    collapse(sort, ends, false)
  end
  collapse(sort, ends, true)
end

-- Fits the answers of several agents into one prompt, and accounts for those that are missing.

local arguments = require("workflow.arguments")
local fence = require("workflow.helpers.fence")
local js = require("core.js")
local text = require("workflow.text")

local panel = {}

function panel.clip(value, most, what)
  local whole = text.compact(value, math.huge)
  local clipped = text.compact(whole, most)
  if clipped ~= whole then
    text.log("Cut " .. js.to_string(what) .. " from " .. js.string_length(whole) .. " to "
      .. js.string_length(clipped) .. " characters")
  end
  return clipped
end

-- The greatest length at which all the reports fit, so that short ones leave room to long ones and
-- none is cut merely for coming last.
local function fair_length(reports, room)
  local lengths = {}
  for at, report in ipairs(reports) do
    lengths[at] = js.string_length(report.text)
  end
  table.sort(lengths)
  for at, length in ipairs(lengths) do
    local share = math.floor(room / (#lengths - at + 1))
    if length > share then
      return share
    end
    room = room - length
  end
  return math.huge
end

local function tally(names, state)
  return #names .. " " .. state .. (#names > 0 and " (" .. table.concat(names, ", ") .. ")" or "")
end

function panel.sum_up(given_names, answers, room)
  local names, count = arguments.list(given_names, "kit.panel()'s names")
  local reports, failed, empty, truncated, evidence = {}, {}, {}, {}, {}
  local examined = 0
  for at = 1, count do
    local name, answer = js.to_string(names[at]), answers[at - 1]
    local whole = not js.is_nullish(answer) and text.compact(answer, math.huge)
    if not whole then
      failed[#failed + 1] = name
    elseif whole:trim() == "" then
      empty[#empty + 1] = name
    else
      reports[#reports + 1] = js.object_of("name", name, "text", whole)
      examined = examined + (string.find(whole, "^[%s%p]*INSUFFICIENT_EVIDENCE") and 0 or 1)
    end
  end

  local longest = fair_length(reports, js.to_number(room))
  for at, report in ipairs(reports) do
    local shown = panel.clip(report.text, longest, "the report on " .. report.name)
    if shown ~= report.text then
      truncated[#truncated + 1] = report.name
    end
    evidence[at] = fence.around("report", "# " .. report.name .. "\n\n" .. shown)
  end

  local coverage = table.concat({
    #reports .. " of " .. count .. " completed",
    tally(failed, "failed"),
    tally(empty, "empty"),
    tally(truncated, "truncated"),
  }, "; ")
  text.log("Coverage: " .. coverage)
  return js.object_of(
    "completed", #reports,
    "examined", examined,
    "failed", js.array_from_list(failed),
    "empty", js.array_from_list(empty),
    "truncated", js.array_from_list(truncated),
    "coverage", coverage,
    "reports", js.array_from_list(reports),
    "evidence", table.concat(evidence, "\n\n")
  )
end

return panel

-- Commands that save and restore the working tree, and the verdict of a check.

local js = require("core.js")
local text = require("workflow.text")

local shell = {}

local EVIDENCE_LENGTH = 6000

-- Snapshots go to a repository of the run's own. The project's index, stash and history are never
-- touched, it need not use git, and no filter changes a byte. MOONFLOW_OWNER differs between a
-- run and its resume.
local PRELUDE = [[
set -e
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
if [ ! -e "$store/info/attributes" ]; then
  git init -q --bare --template= "$store"
  mkdir -p "$store/info"
  echo node_modules > "$store/info/exclude"
  echo '* -text -filter -ident -working-tree-encoding' > "$store/info/attributes"
fi
cd "$project"
export GIT_DIR="$store" GIT_WORK_TREE="$project" GIT_LITERAL_PATHSPECS=1
rm -f "$store/index.lock"
session=${MOONFLOW_OWNER%%/*}
git add -A
if [ -e "$file" ]; then git add -f -- "$file"; fi
]]

local SNAPSHOT = [[
tree=$(git write-tree)
echo "$tree $session"
]]

local COMPARE = [[
others() {
  GIT_LITERAL_PATHSPECS=0 git diff --cached --no-color --no-ext-diff "$@" "$tree" -- ":(exclude,literal)$file"
}
if ! others --quiet; then
  mkdir -p "${patch%/*}"
  others --binary > "$patch"
  echo others-changed
fi
git diff --cached --quiet "$tree" -- "$file" && echo file-unchanged || echo file-changed
]]

-- Old files come back before new ones go, so that the old ignore rules decide which are new. After
-- a resume, a person may have worked in the tree since the snapshot, so only `file` is put back.
-- Edited files are written in place, since git would make new ones without their permissions.
local RESTORE = [[
rewrite() {
  git diff --cached --name-only --no-renames --diff-filter=M -z "$tree" -- "$1" | while IFS= read -r -d '' path; do
    if [ -f "$path" ] && [ ! -L "$path" ] && [ -w "$path" ]; then git cat-file blob "$tree:$path" > "$path"; fi
  done
  git add -u
}
mkdir -p "${patch%/*}"
git diff --cached --binary --no-color --no-ext-diff "$tree" > "$patch"
if [ "$session" = "$taken_in" ]; then
  rewrite .
  git read-tree --reset "$tree"
  git checkout-index -a -f
  git add -A
  git read-tree --reset -u "$tree"
elif [ -n "$file" ]; then
  rewrite "$file"
  git checkout -q "$tree" -- "$file"
fi
git add -A
git diff --cached --name-status --exit-code "$tree"
]]

local function quoted(value)
  return "'" .. string.gsub(js.is_nullish(value) and "" or js.to_string(value), "'", [['\'']]) .. "'"
end

local function command(title, places, file, rest)
  return "# " .. title .. "\nproject=" .. quoted(places.cwd) .. " file=" .. quoted(file)
    .. " store=" .. quoted(places.run_dir .. "/.snapshots") .. "\n" .. PRELUDE .. rest
end

function shell.snapshot_command(places, file)
  return command("snapshot the working tree", places, file, SNAPSHOT)
end

local function since(places, snapshot, patch_name)
  -- A login shell may greet before it works.
  local tree, session = string.match(js.to_string(snapshot), "(%x+) (%S+)%s*$")
  return "tree=" .. quoted(tree) .. " taken_in=" .. quoted(session)
    .. " patch=" .. quoted(places.run_dir .. "/" .. js.to_string(patch_name)) .. "\n"
end

function shell.compare_command(places, snapshot, patch_name, file)
  return command("compare the working tree", places, file, since(places, snapshot, patch_name) .. COMPARE)
end

function shell.restore_command(places, snapshot, patch_name, file)
  return command("restore the working tree", places, file, since(places, snapshot, patch_name) .. RESTORE)
end

-- Builds and tests say what went wrong at the end.
local function tail(stream)
  local dropped = js.string_length(stream) - EVIDENCE_LENGTH / 2
  if dropped <= 0 then
    return stream
  end
  text.log("Cut the first " .. dropped .. " of " .. js.string_length(stream) .. " characters of a command's output")
  return "[" .. dropped .. " earlier characters cut]\n" .. stream:slice(dropped)
end

function shell.outcome(result)
  local status = result.killed and "killed before it finished" or "exit code " .. result.code
  local evidence = status .. "\n" .. tail(result.stdout) .. tail(result.stderr)
  return js.object_of("green", result.ok, "evidence", evidence:trim())
end

return shell

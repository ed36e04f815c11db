"""Whatever must check and write in one step.

A model's scripts are given its four keys, and its generation as the first argument. Those that
let the log be trimmed, or free memory, are allowed to run when Redis is full.
"""

import hashlib
from typing import Any

from service.stores.base import FIRST_LOG

GONE = "GONE"
ALL: list["Script"] = []


class Script:
    def __init__(self, flags: str, *pieces: str) -> None:
        self.source = f"#!lua flags={flags}\n{''.join(pieces)}"
        self._name = hashlib.sha1(self.source.encode(), usedforsecurity=False).hexdigest()
        ALL.append(self)

    def __call__(self, keys: tuple[str, ...], *arguments: Any) -> tuple[Any, ...]:
        return "EVALSHA", self._name, len(keys), *keys, *arguments


_KEYS = """
local events, state, parts, predictions = unpack(KEYS)
local function get(field) return redis.call('HGET', state, field) end
"""

_MODEL = f"""{_KEYS}
if get('generation') ~= ARGV[1] then return redis.error_reply('{GONE} model') end
"""

# A stream that is deleted and begun again looks like the old one, but has lost its consumer
# groups. So an unused group marks the stream as the log that we know.
_MARKS = """
local function field(list, name)
  for i = 1, #list, 2 do if list[i] == name then return list[i + 1] end end
end
local function marked_log()
  if redis.call('EXISTS', events) == 0 then return end
  for _, group in ipairs(redis.call('XINFO', 'GROUPS', events)) do
    local log = string.match(field(group, 'name'), '^headrace%-log%-(.+)')
    if log then return log end
  end
end
local function mark(log)
  redis.call('XGROUP', 'CREATE', events, 'headrace-log-' .. log, '0', 'MKSTREAM')
  redis.call('HDEL', state, 'published')
  return log
end
local function trimmed_and_added()
  local facts = redis.call('XINFO', 'STREAM', events)
  local added = field(facts, 'entries-added')
  return added - field(facts, 'length'), added
end
local function nearest(id)
  if not string.find(id, '[1-9]') then return '' end -- From 0-0 Redis would walk the whole stream.
  local entry = redis.call('XREVRANGE', events, id, '-', 'COUNT', 1)[1]
  return entry and entry[1] or ''
end
"""

_CLOCK = """
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
"""

_HOLDER = """
if get('lease') ~= ARGV[2] then return redis.error_reply('ERR another server took the lease') end
"""

_APPEND = """
local last = redis.call('XREVRANGE', events, '+', '-', 'COUNT', 1)[1]
return {redis.call('XADD', events, '*', unpack(ARGV, 2)), last and last[1] or '0-0'}
"""

append = Script("", _MODEL, _APPEND)
append_vital = Script("allow-oom", _MODEL, _APPEND)

has_entry = Script("no-writes", _MODEL, "return #redis.call('XRANGE', events, ARGV[2], ARGV[2])")

extent = Script(
    "allow-oom",
    _MODEL,
    _MARKS,
    """
local id, new_log = unpack(ARGV, 2)
local log = marked_log() or mark(new_log)
local trimmed, added = trimmed_and_added()
return {log, trimmed, added, nearest(id)}
""",
)

_CREATE = f"""
local generation, is_new, id, log, place, head, names = unpack(ARGV, 1, 7)
local present = get('generation')
if present then return present end
if is_new == '1' then
  local earlier = marked_log()
  if earlier then redis.call('XGROUP', 'DESTROY', events, 'headrace-log-' .. earlier) end
  mark('{FIRST_LOG}')
end
redis.call('UNLINK', state, parts)
for i = 8, #ARGV, 2 do redis.call('HSET', parts, ARGV[i], ARGV[i + 1]) end
redis.call('HSET', state, 'generation', generation, 'newest:id', id, 'newest:log', log,
  'newest:place', place, 'newest:head', head, 'newest:names', names)
return generation
"""

create = Script("", _KEYS, _MARKS, _CREATE)
"""Returns the generation that has the name."""

delete = Script(
    "allow-oom",
    _KEYS,
    "if get('generation') == ARGV[1] then redis.call('UNLINK', unpack(KEYS)) end",
)

lease = Script(
    "allow-oom",
    _MODEL,
    _CLOCK,
    """
local token, seconds, id, log, known, pause = unpack(ARGV, 2)
local is_free = get('lease') == token or now > tonumber(get('lease_until') or 0)
local is_newer = log ~= get('newest:log') or id > get('newest:id')
local is_due = not known
  or known == get('newest:id') and math.abs(now - (get('saved_at') or 0)) >= tonumber(pause)
if not (is_free and is_newer and is_due) then return {0, get('newest:place'), {}} end
redis.call('HSET', state, 'lease', token, 'lease_until', now + seconds)
return {1, get('newest:place'), redis.call('HKEYS', parts)}
""",
)

add_part = Script(
    "allow-oom",
    _MODEL,
    _HOLDER,
    _CLOCK,
    """
local seconds, name, content = unpack(ARGV, 3)
redis.call('HSET', state, 'lease_until', now + seconds)
redis.call('HSET', parts, name, content)
""",
)

commit = Script(
    "allow-oom",
    _MODEL,
    _HOLDER,
    _CLOCK,
    _MARKS,
    """
local keep, passed, id, log, place, head, names = unpack(ARGV, 3)
redis.call('HDEL', state, 'lease', 'lease_until')
if log == get('newest:log') and id <= get('newest:id') then
  return redis.error_reply('ERR a newer snapshot is there')
end
-- Its entry may have been trimmed, but must not be one that Redis has lost.
local is_sound = marked_log() == log and (#redis.call('XRANGE', events, id, id) == 1
  or nearest(id) == '' and trimmed_and_added() >= tonumber(passed))
for name in string.gmatch(names, '%S+') do
  is_sound = is_sound and redis.call('HEXISTS', parts, name) == 1
end
if not is_sound then return redis.error_reply('ERR it has lost what this snapshot rests on') end

local shifts = get('previous:id') ~= keep or get('newest:id') == keep
for name, value in pairs({id = id, log = log, place = place, head = head, names = names}) do
  if shifts then redis.call('HSET', state, 'previous:' .. name, get('newest:' .. name)) end
  redis.call('HSET', state, 'newest:' .. name, value)
end
redis.call('HSET', state, 'saved_at', now)

local needed = {}
for name in string.gmatch(names .. ' ' .. get('previous:names'), '%S+') do needed[name] = true end
for _, name in ipairs(redis.call('HKEYS', parts)) do
  if not needed[name] then redis.call('HDEL', parts, name) end
end
if get('previous:log') == log then redis.call('XTRIM', events, 'MINID', get('previous:id')) end
""",
)

publish = Script(
    "allow-oom",
    _MODEL,
    _MARKS,
    """
local log, most = unpack(ARGV, 2, 3)
if marked_log() ~= log then return end
local published = get('published') or ''
for i = 4, #ARGV, 4 do
  if ARGV[i] > published then
    redis.call('XADD', predictions, 'MAXLEN', '~', most, '*',
      'id', ARGV[i + 1], 'prediction', ARGV[i + 2], 'probabilities', ARGV[i + 3])
    published = ARGV[i]
  end
end
redis.call('HSET', state, 'published', published)
""",
)

enlist = Script(
    "allow-oom",
    """
local models, deleted = unpack(KEYS)
local name, generation = unpack(ARGV)
if redis.call('LPOS', deleted, generation) then return 0 end
redis.call('HSET', models, name, generation)
return 1
""",
)

delist = Script(
    "allow-oom",
    """
local models, deleted = unpack(KEYS)
local name, generation, remembered = unpack(ARGV)
redis.call('LPUSH', deleted, generation)
redis.call('LTRIM', deleted, 0, remembered - 1)
if redis.call('HGET', models, name) == generation then redis.call('HDEL', models, name) end
""",
)

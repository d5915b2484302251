-- For wrk: sends the requests of a file in turn, and prints the outcome as JSON.
-- A line is a method, a path and a body, with tabs between.
local requests, sent, pause = {}, 0, 0

function init(args)
  for line in io.lines(args[1]) do
    local method, path, body = line:match("(.-)\t(.-)\t(.*)")
    table.insert(requests, wrk.format(method, path, nil, body ~= "" and body or nil))
  end
  math.randomseed(os.time())
  sent = math.random(#requests) -- or every run would ask for the same, by then cached, users
  pause = tonumber(args[2])
  if pause == 0 then delay = nil end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function delay()
  return math.floor(-pause * math.log(1 - math.random()) + 0.5)
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"rate": %f, "p50": %f, "p99": %f, "errors": %d}',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end

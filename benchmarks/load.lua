-- A script for wrk that sends the requests in a file in turn, and prints the outcome as JSON.
-- Its arguments are the file, and a connection's mean pause between requests in milliseconds.
-- Each line of the file is a method, a path, a key of its own and a body, separated by tabs.
local requests = {}
local position = 0
local mean_pause = 0

function init(args)
  for line in io.lines(args[1]) do
    local method, path, key, body = line:match("(.-)\t(.-)\t(.-)\t(.*)")
    local headers = {}
    for name, value in pairs(wrk.headers) do headers[name] = value end
    if key ~= "" then headers.Authorization = "Bearer " .. key end
    table.insert(requests, wrk.format(method, path, headers, body ~= "" and body or nil))
  end

  -- If every run began at the same place, it would ask for users who are by then cached.
  math.randomseed(os.time())
  position = math.random(#requests)

  mean_pause = tonumber(args[2])
  if mean_pause == 0 then delay = nil end
end

function request()
  position = position + 1
  return requests[position % #requests + 1]
end

-- Pauses are exponentially distributed, as between independent visitors.
function delay()
  return math.floor(-mean_pause * math.log(1 - math.random()) + 0.5)
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"rate": %f, "p50": %f, "p99": %f, "errors": %d}',
    summary.requests / summary.duration * 1e6, latency:percentile(50) / 1e3,
    latency:percentile(99) / 1e3,
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end

-- Runs two compiled loops in turn, for the given seconds of CPU time. One of them calls C.
local function churn(x)
  for i = 1, 300000 do x = (x * 31 + i) % 65521 end
  return x
end

local Waves = {}

function Waves.add(x)
  for i = 1, 100000 do x = math.sin(x + i) end
  return x
end

print("ready")
io.flush()
while os.clock() < tonumber(arg[1]) do
  churn(1)
  Waves.add(1)
end

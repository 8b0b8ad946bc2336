-- One call for all headers costs a hit less than a variable for each that is usually absent.
local request_headers = {}

-- By their names in lower case. The metatable would spell each missing name anew.
function request_headers.read()
  return setmetatable(ngx.req.get_headers(0), nil)
end

function request_headers.any(headers, names)
  for index = 1, #names do
    if headers[names[index]] then return true end
  end
  return false
end

return request_headers

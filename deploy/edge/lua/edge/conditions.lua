-- What only the service can honour or refuse. nginx would judge some of it by itself on an answer
-- from Lua, and not as the service does; a hit would ignore the rest.
local conditions = {}

function conditions.are_set()
  local var = ngx.var
  return var.http_if_match
    or var.http_if_unmodified_since
    or var.http_x_http_method_override
    or var.http_x_http_method
    or var.http_x_method_override
    or var.http_content_range
    or var.http_transfer_encoding
    or (var.http_content_length or '0') ~= '0'
end

return conditions

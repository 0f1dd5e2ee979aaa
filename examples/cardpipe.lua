-- Neovim: `:CardpipeSign KEY` signs the selected lines with a vault key, and puts the signature below them.
-- Load it with `:luafile`, or from your plugin folder. `vim.g.cardpipe_command` overrides the worker's command.
local job, pending, last_id = nil, {}, 0

local function receive(message)
  if message.method == "card.tapRequested" then
    vim.notify(message.params.message)
  elseif message.method == "vault.presenceRequested" then
    vim.notify("cardpipe: enter the key's PIN")
  elseif message.error then
    vim.notify(message.error.message, vim.log.levels.ERROR)
  elseif message.result then
    pending[message.id](message.result)
  end
  pending[message.id or 0] = nil
end

local function call(method, params, on_result)
  local partial = ""
  job = job or vim.fn.jobstart(vim.g.cardpipe_command or { "cardpipe" }, {
    on_stdout = function(_, lines)
      lines[1] = partial .. lines[1]
      partial = table.remove(lines)
      for _, line in ipairs(lines) do
        receive(vim.json.decode(line))
      end
    end,
    on_exit = function()
      job = nil
    end,
  })
  last_id = last_id + 1
  pending[last_id] = on_result
  vim.fn.chansend(job, vim.json.encode({ jsonrpc = "2.0", id = last_id, method = method, params = params }) .. "\n")
end

vim.api.nvim_create_user_command("CardpipeSign", function(command)
  local buffer = vim.api.nvim_get_current_buf()
  local text = table.concat(vim.api.nvim_buf_get_lines(buffer, command.line1 - 1, command.line2, true), "\n") .. "\n"
  local hex = text:gsub(".", function(byte)
    return ("%02X"):format(byte:byte())
  end)
  call("vault.sign", { name = command.args, data = hex, prompt = "Sign the selection" }, function(result)
    vim.api.nvim_buf_set_lines(buffer, command.line2, command.line2, false, { result.signature })
  end)
end, { nargs = 1, range = true })

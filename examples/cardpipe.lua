-- Neovim: sign, verify, encrypt and decrypt the selected lines, or the whole buffer, with any of cardpipe's keys.
--
--   :CardpipeSign KEY      puts an SSH signature below the lines. KEY is a name such as vault:notes, ton:0 or piv:9a
--   :CardpipeVerify KEY    checks lines that end with one. Here KEY may also be a file with someone's public key
--   :CardpipeEncrypt KEY   replaces the lines by an armored age file, for that key or a file of recipients
--   :CardpipeDecrypt KEY   does the reverse, and also opens the hex of vault.encrypt
--
-- Load it with `:luafile`, or from your plugin folder. `vim.g.cardpipe_command` overrides the worker's command.
local NAMESPACE = "file"
local job, inbox, last_id = nil, {}, 0

local function start()
  local partial = ""
  -- The editor owns the terminal, so it asks for PINs itself. pinentry would have to fight it for the keyboard.
  local command = vim.list_extend(vim.deepcopy(vim.g.cardpipe_command or { "cardpipe" }), { "--ask-pin", "host" })
  return vim.fn.jobstart(command, {
    on_stdout = function(_, lines)
      lines[1] = partial .. lines[1]
      partial = table.remove(lines)
      vim.list_extend(inbox, vim.tbl_map(vim.json.decode, lines))
    end,
    on_exit = function()
      job = nil
    end,
  })
end

local function send(method, params, id)
  vim.fn.chansend(job, vim.json.encode({ jsonrpc = "2.0", id = id, method = method, params = params }) .. "\n")
end

local function ask_for_pin(request)
  local is_answered, pin = pcall(vim.fn.inputsecret, request.message .. " PIN: ")
  if is_answered and pin ~= "" then
    send("pin.provide", { id = request.id, pin = pin })
  else
    send("$/cancelRequest", { id = request.id })
  end
end

-- It blocks, so that the lines cannot change meanwhile and no key of a PIN is taken for a command. Ctrl-C cancels.
local function call(method, params)
  job = job or start()
  last_id = last_id + 1
  send(method, params, last_id)
  while true do
    -- Some versions notice Ctrl-C only when a wait ends, so each is short.
    local _, why = vim.wait(100, function()
      return inbox[1] ~= nil or not job
    end, 10)
    local message = table.remove(inbox, 1) or {}
    if message.id == last_id then
      return message.result or error(message.error.message, 0)
    elseif not job then
      error("cardpipe has ended.", 0)
    elseif why == -2 then
      send("$/cancelRequest", { id = last_id })
    elseif message.method == "pin.requested" then
      ask_for_pin(message.params)
    elseif message.method == "card.tapRequested" then
      vim.cmd("redraw")
      vim.notify(message.params.message)
      vim.cmd("redraw")
    end
  end
end

local function to_hex(text)
  return (text:gsub(".", function(byte)
    return ("%02X"):format(byte:byte())
  end))
end

local function from_hex(hex)
  return (hex:gsub("..", function(digits)
    return string.char(tonumber(digits, 16))
  end))
end

local function public_key(key, member)
  local path = vim.fn.fnamemodify(key, ":p")
  if vim.fn.filereadable(path) == 1 then
    return table.concat(vim.fn.readfile(path), "\n")
  end
  return call("key.getPublicKey", { key = key })[member] or error(key .. " does not decrypt.", 0)
end

-- Keeps the buffer's text out of every file but the one that the user saves.
local function keep_secret()
  local path = vim.api.nvim_buf_get_name(0)
  vim.bo.swapfile = false
  vim.bo.undofile = false
  if path ~= "" then
    -- An earlier save may have left a text that is now being encrypted in the undo file.
    vim.fn.delete(vim.fn.undofile(path))
    -- 'backup' is global, so this file is listed as an exception. Each ? stands for a byte that a pattern would obey.
    vim.o.backupskip = vim.o.backupskip .. "," .. path:gsub("[,*?{}%[%]\\~$^]", "?")
  end
  -- The shada file would keep the registers and the searches, and it serves all buffers.
  vim.o.shada = ""
end

-- `action` takes the key and the text, and returns the text to put in its place, if any.
local function define(name, action)
  vim.api.nvim_create_user_command("Cardpipe" .. name, function(command)
    local text = table.concat(vim.api.nvim_buf_get_lines(0, command.line1 - 1, command.line2, true), "\n") .. "\n"
    local is_done, result = pcall(action, command.args, text)
    vim.cmd("redraw")
    if not is_done then
      vim.notify(result, vim.log.levels.WARN)
    elseif result then
      local lines = vim.split(result:gsub("\n$", ""), "\n", { plain = true })
      vim.api.nvim_buf_set_lines(0, command.line1 - 1, command.line2, true, lines)
    end
  end, { nargs = 1, range = "%", complete = "file" })
end

define("Sign", function(key, text)
  return text .. call("key.sign", { key = key, data = to_hex(text), format = "sshsig", namespace = NAMESPACE }).armored
end)

define("Verify", function(key, text)
  local signed, armored = text:match("^(.*)(%-%-%-%-%-BEGIN SSH SIGNATURE.-END SSH SIGNATURE%-%-%-%-%-)%s*$")
  if not signed then
    error("The lines do not end with a signature.", 0)
  end
  local params = { data = to_hex(signed), armored = armored, namespace = NAMESPACE }
  params.publicKey = public_key(key, "publicKey")
  if not call("key.verify", params).valid then
    error("BAD signature: the text has changed, or another key signed it.", 0)
  end
  vim.notify("Good signature by " .. key)
end)

define("Encrypt", function(key, text)
  local armored = call("key.encrypt", { recipients = { public_key(key, "age") }, data = to_hex(text) }).armored
  keep_secret()
  return armored
end)

define("Decrypt", function(key, text)
  local params = text:find("-----BEGIN", 1, true) and { armored = text } or { ciphertext = (text:gsub("%s", "")) }
  params.key = key
  local plaintext = call("key.decrypt", params).data
  keep_secret()
  return from_hex(plaintext)
end)

;;; cardpipe.el --- Sign with a TON card, through Emacs's own JSON-RPC client  -*- lexical-binding: t -*-

(require 'jsonrpc)

(defvar cardpipe-command '("cardpipe") "The command that starts the worker.")
(defvar cardpipe--connection nil)

(defun cardpipe--connection ()
  "The running worker.  Emacs sends a Content-Length header, so cardpipe answers with one."
  (unless (and cardpipe--connection (jsonrpc-running-p cardpipe--connection))
    (setq cardpipe--connection
          (jsonrpc-process-connection
           :name "cardpipe"
           ;; Emacs would otherwise log every request, PINs included.
           :events-buffer-scrollback-size 0
           :process (lambda ()
                      (make-process :name "cardpipe" :command cardpipe-command :connection-type 'pipe
                                    :coding 'utf-8-emacs-unix :noquery t
                                    :stderr (get-buffer-create "*cardpipe stderr*")))
           :notification-dispatcher (lambda (_connection method params)
                                      (when (eq method 'card.tapRequested)
                                        (message "%s" (plist-get params :message)))))))
  cardpipe--connection)

(defun cardpipe-sign (text pin)
  "Sign the SHA-256 of TEXT with the card's first key, and return the signature in hex."
  (interactive (list (buffer-substring-no-properties (region-beginning) (region-end)) (read-passwd "PIN: ")))
  (let* ((hash (secure-hash 'sha256 (encode-coding-string text 'utf-8)))
         (result (jsonrpc-request (cardpipe--connection) :ton.verifyPinAndSign
                                  (list :data hash :hdIndex 0 :pin pin) :timeout nil)))
    (message "%s" (plist-get result :message))))

(provide 'cardpipe)

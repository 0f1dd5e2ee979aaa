;;; cardpipe.el --- Sign, verify, encrypt and decrypt a region with cardpipe's keys  -*- lexical-binding: t -*-

;;; Commentary:

;; Each command asks for a key's name, such as vault:notes, ton:0 or piv:9a.  To verify or to encrypt, a file with
;; someone's public key does too.  Signatures are those of `ssh-keygen -Y sign -n file'.

;;; Code:

(require 'hex-util)
(require 'jsonrpc)

(defvar cardpipe-command '("cardpipe") "The command that starts the worker.")
(defconst cardpipe--namespace "file")
(defvar cardpipe--connection nil)
(defvar cardpipe--waiting nil "The id of the request that has last asked for a card or a PIN.")
(defvar cardpipe--key-history nil)

(defun cardpipe--connection ()
  "The running worker.  Emacs sends a Content-Length header, so cardpipe answers with one."
  (unless (and cardpipe--connection (jsonrpc-running-p cardpipe--connection))
    (setq cardpipe--connection
          (jsonrpc-process-connection
           :name "cardpipe"
           ;; Emacs would otherwise log every request, PINs included.
           :events-buffer-scrollback-size 0
           :process (lambda ()
                      (make-process :name "cardpipe" :command (append cardpipe-command '("--ask-pin" "host"))
                                    :connection-type 'pipe :coding 'utf-8-emacs-unix :noquery t
                                    :stderr (get-buffer-create "*cardpipe stderr*")))
           :notification-dispatcher #'cardpipe--notified)))
  cardpipe--connection)

(defun cardpipe--notified (connection method params)
  "Show the prompt of the notification METHOD with its PARAMS, and give CONNECTION a PIN if it asks."
  (let ((id (plist-get params :id))
        (text (plist-get params :message)))
    (when id (setq cardpipe--waiting id))
    (pcase method
      ('card.tapRequested (message "%s" text))
      ('pin.requested
       (let ((pin (condition-case nil
                      (read-passwd (concat text  " PIN: "))
                    (quit ""))))
         (if (equal pin "")
             (jsonrpc-notify connection :$/cancelRequest (list :id id))
           (jsonrpc-notify connection :pin.provide (list :id id :pin pin))
           (clear-string pin)))))))

(defun cardpipe--call (member method &rest params)
  "Call METHOD with PARAMS, and return this MEMBER of its result.  Quitting cancels the call."
  (condition-case failure
      (plist-get (jsonrpc-request (cardpipe--connection) method params :timeout nil) member)
    (jsonrpc-error (user-error "%s" (alist-get 'jsonrpc-error-message (cddr failure))))
    (quit (when cardpipe--waiting
            (jsonrpc-notify cardpipe--connection :$/cancelRequest (list :id cardpipe--waiting)))
          (signal 'quit nil))))

(defun cardpipe--arguments ()
  "The region, and a key that the user names."
  (list (region-beginning) (region-end) (read-string "Key: " nil 'cardpipe--key-history)))

(defun cardpipe--hex (text)
  "The UTF-8 of TEXT, in hex."
  (encode-hex-string (encode-coding-string text 'utf-8-unix)))

(defun cardpipe--public-key (key member)
  "The public key that is in the file KEY, or else this MEMBER of the key that KEY names."
  (if (file-regular-p key)
      (with-temp-buffer (insert-file-contents key) (buffer-string))
    (or (cardpipe--call member :key.getPublicKey :key key)
        (user-error "%s does not decrypt" key))))

(defun cardpipe--replace (start end function)
  "Replace the text from START to END by what FUNCTION makes of it."
  (barf-if-buffer-read-only)
  (let ((text (save-current-buffer (funcall function (buffer-substring-no-properties start end)))))
    (delete-region start end)
    (goto-char start)
    (insert text)))

(defun cardpipe--keep-secret ()
  "Keep the buffer's text out of every file but the one that the user saves."
  (let ((delete-auto-save-files t))
    (delete-auto-save-file-if-necessary t))
  (auto-save-mode -1)
  (setq-local auto-save-default nil)
  (setq-local auto-save-visited-mode nil)
  (setq-local backup-inhibited t)
  ;; Emacs keeps undo in memory, but these packages write it to files.
  (setq-local undo-tree-auto-save-history nil)
  (when (bound-and-true-p undo-fu-session-mode)
    (funcall 'undo-fu-session-mode -1)))

(defun cardpipe-sign (start end key)
  "Put KEY's signature of the text from START to END below it."
  (interactive (cardpipe--arguments))
  (cardpipe--replace start end
                     (lambda (text)
                       (let ((lines (if (string-suffix-p "\n" text) text (concat text "\n"))))
                         (concat lines (cardpipe--call :armored :key.sign :key key :data (cardpipe--hex lines)
                                                       :format "sshsig" :namespace cardpipe--namespace))))))

(defun cardpipe-verify (start end key)
  "Check that the text from START to END ends with KEY's signature of the rest."
  (interactive (cardpipe--arguments))
  (let* ((text (buffer-substring-no-properties start end))
         (split (or (string-match "-----BEGIN SSH SIGNATURE-----[^-]*-----END SSH SIGNATURE-----[ \t\n]*\\'" text)
                    (user-error "The region does not end with a signature"))))
    (unless (eq t (cardpipe--call :valid :key.verify :publicKey (cardpipe--public-key key :publicKey)
                                  :data (cardpipe--hex (substring text 0 split))
                                  :armored (substring text split) :namespace cardpipe--namespace))
      (user-error "BAD signature: the text has changed, or another key signed it"))
    (message "Good signature by %s" key)))

(defun cardpipe-encrypt (start end key)
  "Replace the text from START to END by an armored age file for KEY, which may be a recipients file."
  (interactive (cardpipe--arguments))
  (cardpipe--keep-secret)
  (cardpipe--replace start end
                     (lambda (text)
                       (cardpipe--call :armored :key.encrypt :recipients (vector (cardpipe--public-key key :age))
                                       :data (cardpipe--hex text)))))

(defun cardpipe-decrypt (start end key)
  "Replace the age file or hex ciphertext from START to END by the text that KEY finds in it."
  (interactive (cardpipe--arguments))
  (cardpipe--keep-secret)
  (cardpipe--replace start end
                     (lambda (text)
                       (let ((hex (apply #'cardpipe--call :data :key.decrypt :key key
                                         (if (string-match-p "-----BEGIN" text)
                                             (list :armored text)
                                           (list :ciphertext (apply #'concat (split-string text)))))))
                         (decode-coding-string (decode-hex-string hex) 'utf-8-unix)))))

(provide 'cardpipe)
;;; cardpipe.el ends here

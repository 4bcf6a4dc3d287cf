package redrive

import (
	"bytes"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// Publish is the request that sends one message as it is, to its exchange with its key.
func Publish(m message.Message) Request {
	var file bytes.Buffer
	_ = message.NewWriter(&file).Write(m) // A Buffer does not fail.
	req := Request{File: bytes.NewReader(file.Bytes()), ToExchange: m.Exchange, message: &m}
	req.Queue = "the command line"
	return req
}

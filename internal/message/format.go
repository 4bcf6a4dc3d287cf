package message

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// formats ends the error for a file that is none of them.
const formats = `import reads an export, the management API's "get messages" answer, what rabtap writes with ` +
	"--format json, or the folder that rabtap --saveto or rabbitmq-dump-queue wrote; an archive must be unpacked first"

// present records that a JSON object has a field, without copying its value.
type present bool

func (p *present) UnmarshalJSON([]byte) error {
	*p = true
	return nil
}

// formatMarks are the fields that tell one format from another.
type formatMarks struct {
	Version             float64
	Payload, RoutingKey present
	MessageID           present
	Scanned             present
	RoutedQueues        present `json:"routed_queues"`
	Properties          present
	Body                present
	BodyBase64          present `json:"body_base64"`
	Error, Reason       any
}

// decodeRecord reads one JSON value, in whichever format it is.
func decodeRecord(raw []byte) (Record, error) {
	var has formatMarks
	if err := decodeObject(raw, &has, false); err != nil {
		return Record{}, err
	}
	var record interface{ decode() (Record, error) }
	strict := true // A misspelt field would silently lose its value.
	switch {
	case has.Version > FormatVersion:
		return Record{}, fmt.Errorf("it is in format version %v; a newer bolthole reads it", has.Version)
	case bool(has.Scanned):
		return Record{},
			errors.New("it is the output of peek, which leaves out header types; make the file with export")
	case has.Version != 0:
		record = &recordJSON{}
	case bool(has.Payload && has.RoutedQueues):
		return Record{}, errors.New("it is a log of the tracing plugin, which may cut bodies short without a mark, " +
			"and lists a message again for each delivery. " + formats)
	case bool(has.Payload):
		record, strict = &apiMessage{}, false
	case bool(has.RoutingKey || has.MessageID):
		record = &rabtapMessage{}
	case has.Error != nil && has.Reason != nil:
		return Record{}, fmt.Errorf("it is an error from the management API, and holds no message: %.200q",
			fmt.Sprint(has.Reason))
	case bool(has.Properties && !has.Body && !has.BodyBase64):
		return Record{}, errors.New(`it has no "version" and no body. If rabbitmq-dump-queue wrote it, the body is ` +
			"in the file beside it: import their folder")
	default:
		return Record{}, errors.New(`it has no "version", nor the fields of another tool's dump. ` + formats)
	}
	if err := decodeObject(raw, record, strict); err != nil {
		return Record{}, err
	}
	return record.decode()
}

// decodeObject reads a JSON object into a struct. If strict, it refuses a field that the struct lacks.
func decodeObject(raw []byte, into any, strict bool) error {
	if !utf8.Valid(raw) {
		return errors.New("it is not UTF-8; save the file as UTF-8")
	}
	if raw[0] != '{' {
		return errors.New("it is not a JSON object")
	}
	dec := json.NewDecoder(bytes.NewReader(raw))
	dec.UseNumber()
	if strict {
		dec.DisallowUnknownFields()
	}
	err := dec.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q cannot be a JSON %s", strings.ToLower(wrong.Field), wrong.Value)
	} else if err != nil {
		return fmt.Errorf("%.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

package topology

import (
	"encoding/json"
	"fmt"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/problem"
)

// maxName is the longest name or routing key that AMQP carries.
const maxName = 255

// CheckKey refuses a routing key that no message can have.
func CheckKey(routingKey string) error {
	if len(routingKey) > maxName {
		return problem.New(problem.Usage, "the routing key is %d bytes long", len(routingKey)).
			Then("AMQP carries at most %d.", maxName)
	}
	return nil
}

// ParseHeaders reads NAME=TEXT and NAME:=JSON. CC and BCC take routing keys
// with commas between, and may be repeated.
func ParseHeaders(pairs []string) (amqp.Table, error) {
	headers := amqp.Table{}
	for _, pair := range pairs {
		name, value, err := parseHeader(pair)
		if err != nil {
			return nil, problem.New(problem.Usage, "header %.60q: %w", pair, err).
				Then("Write NAME=TEXT, or NAME:=JSON for a number or a boolean (attempt:=3).")
		}
		earlier, repeated := headers[name]
		if keys, isList := value.([]any); isList && isCopyHeader(name) && repeated {
			value = append(earlier.([]any), keys...)
		} else if repeated {
			return nil, problem.New(problem.Usage, "header %q is given twice", name).
				Then("A message has one value for each header.")
		}
		headers[name] = value
	}
	return headers, nil
}

func isCopyHeader(name string) bool { return name == "CC" || name == "BCC" }

func parseHeader(pair string) (name string, value any, err error) {
	name, text, found := strings.Cut(pair, "=")
	name, typed := strings.CutSuffix(name, ":")
	switch {
	case !found || name == "":
		return "", nil, fmt.Errorf("it needs a name, then %q, then a value", "=")
	case !typed && isCopyHeader(name):
		var keys []any
		for key := range strings.SplitSeq(text, ",") {
			key = strings.TrimSpace(key)
			if len(key) > maxName {
				return "", nil, fmt.Errorf("AMQP carries no routing key over %d bytes", maxName)
			}
			keys = append(keys, key)
		}
		return name, keys, nil
	case !typed:
		return name, text, nil
	case !json.Valid([]byte(text)):
		return "", nil, fmt.Errorf("%q is not JSON", text)
	}
	dec := json.NewDecoder(strings.NewReader(text))
	dec.UseNumber()
	err = dec.Decode(&value)
	if _, isList := value.([]any); isCopyHeader(name) && !isList {
		return "", nil, fmt.Errorf("the broker takes only a list of routing keys as %s", name)
	}
	return name, mgmt.TableValue(value), err
}

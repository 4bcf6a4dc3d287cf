package triage

import (
	"reflect"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/frameworktest"
)

// A header that a redrive removes or resets is the framework's record of the failure.
func TestNoFrameworksRecordOfAFailureIsAFinding(t *testing.T) {
	found := 0
	for _, c := range frameworktest.Cases() {
		var tally Tally
		name := ""
		for range 30 {
			name = tally.Add(parser.Parse(c.Queue, message.Message{Publishing: c.Parked, Key: c.ParkedKey}))
			tally.Add(dead{err: "other"}.letter())
		}
		for _, v := range causeNamed(t, &tally, name).Common {
			found++
			for header, value := range c.Parked.Headers {
				if strings.HasPrefix(v.Field, "headers") && strings.Contains(v.Field, header) &&
					!reflect.DeepEqual(value, c.Restored.Headers[header]) {
					t.Errorf("%s: %s", c.Name, v.Field)
				}
			}
			if v.Value == c.Retries && strings.Contains(strings.ToLower(v.Field), "retries") {
				t.Errorf("%s: %s", c.Name, v.Field)
			}
		}
	}
	if found == 0 {
		t.Error("there was no finding to check")
	}
}

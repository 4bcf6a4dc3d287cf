package letters

import "testing"

func TestTheFilterBarTellsTextFromExpressions(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"timeout": "text", "429": "text", "error": "text", "json.acme": "text", "resource <id> not found": "text",
		`"key == 1"`: "text",
		"not found":  "text", "error while saving": "text", "tenant=acme": "text", "true": "text",
		`key == "a"`: "expression", `retries>=5`: "expression", `!(error contains "x")`: "expression",
		`"a" in headers`: "expression",
		`key ==`:         "error", `reasn == "x"`: "error", `key = "a"`: "error", `age < 2h`: "error",
	} {
		got := "text"
		if filter, err := parseFilter(text); err != nil {
			got = "error"
		} else if filter.String() == text {
			got = "expression"
		}
		if got != want {
			t.Errorf("%s is taken as %s, want %s", text, got, want)
		}
	}
}

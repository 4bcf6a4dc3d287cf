package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agext/levenshtein"
)

// keys are the settings of a context, in the order in which they are shown and
// saved. Each is also a variable: read_only is BOLTHOLE_READ_ONLY.
var keys = slices.Concat(
	[]string{"url", "api", "vhost", "user"}, secretForms("password"),
	[]string{"api_user"}, secretForms("api_password"), secretForms("token"),
	[]string{"auth", "ca_file", "cert_file", "key_file", "server_name", "insecure", "read_only", "timeout", "colour"},
)

// secrets are the settings that are never shown.
var secrets = []string{"password", "api_password", "token"}

// secretForms are the keys by which one secret can be given.
func secretForms(secret string) []string {
	return []string{secret, secret + "_env", secret + "_file", secret + "_command"}
}

// secretOf returns the secret of which key is a form, or "".
func secretOf(key string) string {
	for _, secret := range secrets {
		if slices.Contains(secretForms(secret), key) {
			return secret
		}
	}
	return ""
}

// credentialKeys say who logs in.
var credentialKeys = slices.Concat([]string{"user", "api_user", "auth", "cert_file", "key_file"},
	secretForms("password"), secretForms("api_password"), secretForms("token"))

func isPath(key string) bool   { return strings.HasSuffix(key, "_file") }
func isSwitch(key string) bool { return key == "insecure" || key == "read_only" }

func flagName(key string) string { return "--" + strings.ReplaceAll(key, "_", "-") }

func variableName(key string) string { return "BOLTHOLE_" + strings.ToUpper(key) }

// checkSettings refuses a key that is neither a setting nor one of also.
func checkSettings(settings map[string]string, also ...string) error {
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if !slices.Contains(keys, key) && !slices.Contains(also, key) {
			return fmt.Errorf("unknown setting %q\n  %s", key, suggestName(key, keys))
		}
	}
	return nil
}

var colours = regexp.MustCompile(`^(red|yellow|green|cyan|blue|magenta|#[0-9a-f]{6})$`)

// canonical checks a value that has a fixed form, and gives its one spelling.
func canonical(key, text string) (string, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	switch {
	case isSwitch(key):
		switch lower {
		case "true", "yes", "on", "1":
			return "true", nil
		case "false", "no", "off", "0":
			return "false", nil
		}
		return "", errors.New("true or false")
	case key == "timeout":
		if d, err := time.ParseDuration(lower); err != nil || d <= 0 {
			return "", errors.New("a time above zero with its unit, such as 30s")
		}
	case key == "auth":
		if lower != "plain" && lower != "external" {
			return "", errors.New("plain or external")
		}
	case key == "colour":
		if !colours.MatchString(lower) {
			return "", errors.New(`red, yellow, green, cyan, blue, magenta or "#rrggbb"`)
		}
	default:
		return text, nil
	}
	return lower, nil
}

// suggestName is the next step after an unknown name: the nearest known one, or all.
func suggestName(unknown string, known []string) string {
	if name := similar(unknown, known); name != "" {
		return fmt.Sprintf("Did you mean %q?", name)
	}
	return "Known: " + strings.Join(known, ", ")
}

// similar returns the known name of which unknown is likely a misspelling, or "".
func similar(unknown string, known []string) string {
	distance := func(name string) int {
		return levenshtein.Distance(strings.ToLower(unknown), strings.ToLower(name), nil)
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) > min(2, len(unknown)/2) {
		return ""
	}
	return nearest
}

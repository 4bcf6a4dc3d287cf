package config

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
)

// omission is a value that is not in effect, and the reason.
type omission struct {
	Value
	why string
}

// omit takes keys out of a layer, and keeps the reason for the notes.
func (s *stack) omit(l *layer, why string, keys ...string) {
	for _, v := range l.all() {
		if slices.Contains(keys, v.Key) {
			s.omitted = append(s.omitted, omission{v, why})
		}
	}
	l.drop(keys...)
}

// passOver takes the address and the login out of a layer that is about another broker, and any further keys.
func (s *stack) passOver(l *layer, why string, further ...string) {
	l.dropAddressAndLogin()
	s.warnings = append(s.warnings, fmt.Sprintf("Not using the address or login from %s: %s.", l.name, why))
	s.omit(l, why, further...)
}

// all returns every value that the source gave.
func (l *layer) all() (values []Value) {
	for _, key := range keys {
		if l.has(key) {
			values = append(values, l.values[key])
		}
	}
	return append(values, l.outranked...)
}

// notes says what is not in effect and why, in one sentence for each source and reason. It quotes no value.
func (s *stack) notes(merged *layer) []string {
	notes, omitted := slices.Concat(s.warnings, s.remarks), slices.Clone(s.omitted)
	for _, l := range s.layers {
		notes = append(notes, l.notes...)
		for _, v := range l.all() {
			omitted = append(omitted, omission{v, whyOutranked(v, merged)})
		}
	}
	type group struct{ source, why string }
	var groups []group
	keysOf := map[group][]string{}
	for _, o := range omitted {
		g := group{o.Source, o.why}
		if merged.values[o.Key].Text == o.Text || slices.Contains(keysOf[g], o.Key) {
			continue
		}
		if keysOf[g] == nil {
			groups = append(groups, g)
		}
		keysOf[g] = append(keysOf[g], o.Key)
	}
	for _, g := range groups {
		notes = append(notes, fmt.Sprintf("Not using %s from %s: %s.", strings.Join(keysOf[g], ", "), g.source, g.why))
	}
	return slices.Compact(notes)
}

// whyOutranked names what is in effect in place of v.
func whyOutranked(v Value, merged *layer) string {
	winner, token := merged.values[v.Key].Source, merged.sourceOfSecret("token")
	switch secret := secretOf(v.Key); {
	case v.Key == "read_only" && v.Text == "false":
		return winner + " turns it on, and only --read-only=false turns it off"
	case token != "" && secret != "token" && winner == "":
		return "the token from " + token + " is the login"
	case secret != "":
		winner = cmp.Or(merged.sourceOfSecret(secret), merged.sourceOfSecret("password"))
		if winner == "" || winner == byDefault {
			return "it is another user's"
		}
	}
	if winner == v.Source {
		return "its first value is used"
	}
	return winner + " comes first"
}

func (l *layer) sourceOfSecret(secret string) (source string) {
	for _, key := range secretForms(secret) {
		source = cmp.Or(source, l.values[key].Source)
	}
	return source
}

// misspeltVariables warns of each BOLTHOLE_* variable that resembles a setting and is none.
// Other packages have variables of their own, so an unknown name alone is no mistake.
func misspeltVariables() (warnings []string) {
	known := append(slices.Clone(keys), "config", "context", "secret_dir")
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		name, text, _ := strings.Cut(variable, "=")
		key, ours := strings.CutPrefix(strings.ToLower(name), "bolthole_")
		if !ours || text == "" || slices.Contains(known, key) && os.Getenv(variableName(key)) != "" {
			continue
		}
		if meant := cmp.Or(commonMistakes[key], similar(key, known)); meant != "" {
			warnings = append(warnings, fmt.Sprintf("Not using %s: there is no such setting. Did you mean %s?",
				name, variableName(meant)))
		}
	}
	return warnings
}

// commonMistakes are the names that other tools have for these settings.
var commonMistakes = map[string]string{
	"host": "url", "port": "url", "amqp_url": "url", "api_url": "api", "username": "user", "pass": "password",
	"api_username": "api_user", "api_pass": "api_password", "virtual_host": "vhost", "config_file": "config",
}

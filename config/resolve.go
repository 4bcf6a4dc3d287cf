package config

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/viper"
)

// stack is the layers in effect, highest first, and what was left out.
type stack struct {
	layers  []*layer
	context *savedContext
	// contextSource is the flag, variable or file that chose the context.
	contextSource string

	warnings []string // notes that may explain a failure to connect
	remarks  []string // notes about sources that were not needed
	omitted  []omission
}

func (s *stack) flags() *layer       { return s.layers[0] }
func (s *stack) environment() *layer { return s.layers[1] }

func (m machine) resolve(flags map[string]string) (*Settings, error) {
	if err := checkSettings(flags, "context"); err != nil {
		return nil, err
	}
	// One viper for flags, variables and the file together would not say where a value came
	// from, and would pair one source's password with another's host. So each source is
	// read into a layer of its own, and viper merges the layers that are about one broker.
	environment := viper.New()
	environment.SetEnvPrefix("bolthole")
	environment.AutomaticEnv()
	given, env := newLayer("the flags"), newLayer("the BOLTHOLE_* variables")
	for _, key := range keys {
		given.set(key, flags[key], flagName(key))
		env.set(key, environment.GetString(key), variableName(key))
	}
	if err := cmp.Or(given.parse(), env.parse()); err != nil {
		return nil, err
	}
	s := &stack{layers: []*layer{given, env}, warnings: misspeltVariables()}
	// Flags and variables complete one another, unless they are about two brokers.
	if given.namesOtherHost(env) {
		s.passOver(env, "the flags name another host", "vhost")
	}
	if err := s.addContext(m, flags["context"]); err != nil {
		return nil, err
	}
	if err := s.discover(m); err != nil {
		return nil, err
	}
	settings := s.settings()
	settings.Flags = s.commandFlags(flags, settings)
	return settings, nil
}

// disagreement says why l is not about the broker named so far, or is "".
func (s *stack) disagreement(l *layer) string {
	for _, higher := range s.layers {
		if !l.agreesWith(higher) {
			source := cmp.Or(higher.values["url"].Source, higher.values["api"].Source, higher.name)
			return source + " names another broker"
		}
	}
	return ""
}

func (s *stack) has(keys ...string) bool {
	return slices.ContainsFunc(s.layers, func(l *layer) bool { return l.has(keys...) })
}

func (s *stack) addContext(m machine, byFlag string) error {
	f, err := m.loadFile()
	if err != nil {
		return err
	}
	// After a mistyped path, a script must not go on to whichever broker is found instead.
	if os.Getenv("BOLTHOLE_CONFIG") != "" && !exists(f.path) && !s.has("url", "api") {
		return fmt.Errorf("BOLTHOLE_CONFIG names %s, and there is no such file\n  Correct the path, or start the "+
			"file with: bolthole context add NAME --url URL", f.path)
	}
	named := cmp.Or(byFlag, os.Getenv("BOLTHOLE_CONTEXT"))
	if f.moreDocuments {
		s.warnings = append(s.warnings, fmt.Sprintf("Passed over: what follows the --- line in %s.", f.path))
	}
	if named == "" && f.current == "" {
		if len(f.contexts) > 0 && !s.has("url", "api") {
			s.warnings = append(s.warnings, fmt.Sprintf(
				"Not using the contexts in %s: none is the default. Choose one with: bolthole context use NAME",
				f.path))
		}
		return nil
	}
	saved, err := f.find(cmp.Or(named, f.current))
	if err != nil {
		return err
	}
	l := saved.layer
	if err := l.parse(); err != nil {
		return fmt.Errorf("%s: %w", f.path, err)
	}
	l.local = !l.hasAddress() && l.has(credentialKeys...)

	// --context is a flag: a URL left in the shell must not send it to another broker.
	if env := s.environment(); byFlag != "" && env.hasAddress() && l.hasAddress() {
		s.passOver(env, "--context names the broker", "vhost")
	}
	if why := s.disagreement(l); why != "" {
		if named == "" {
			s.passOver(l, why, keys...)
			return nil
		}
		s.passOver(l, why)
	}
	s.layers, s.context = append(s.layers, l), saved
	switch {
	case byFlag != "":
		s.contextSource = "--context"
	case named != "":
		s.contextSource = "BOLTHOLE_CONTEXT"
	default:
		s.contextSource = f.path
	}
	return nil
}

// commandFlags repeats the flags that chose the broker. It also pins a default
// context, which may have changed by the time a suggested command is pasted.
func (s *stack) commandFlags(flags map[string]string, settings *Settings) (words []string) {
	if flags["context"] != "" || s.context != nil && !s.environment().hasAddress() {
		words = append(words, "--context", settings.Context)
	}
	for _, key := range keys {
		switch text := flags[key]; {
		case text == "", hidden(key), key == "read_only":
		case key == "url":
			words = append(words, "--url", withoutPasswords(text, "amqp"))
		case key == "api":
			words = append(words, "--api", withoutPasswords(text, "http"))
		case isSwitch(key):
			words = append(words, flagName(key)+"="+text)
		default:
			words = append(words, flagName(key), text)
		}
	}
	return words
}

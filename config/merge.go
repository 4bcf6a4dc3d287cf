package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/viper"
)

const byDefault = "default"

var defaults = map[string]string{"vhost": "/", "read_only": "false", "timeout": "10s"}

// flatten takes each setting from the highest layer that has it.
func (s *stack) flatten() *layer {
	v, merged := viper.New(), newLayer("")
	for key, text := range defaults {
		v.SetDefault(key, Value{key, text, byDefault})
	}
	for _, l := range slices.Backward(s.layers) {
		values := map[string]any{}
		for key, value := range l.values {
			values[key] = value
		}
		_ = v.MergeConfigMap(values) // it has no way to fail
		// Only --read-only=false lifts read-only mode; a variable left in a shell does not.
		if value := l.values["read_only"]; value.Text == "true" && !s.flags().has("read_only") {
			v.Set("read_only", value)
		}
		if l.amqp != nil {
			merged.amqp = l.amqp
		}
		if l.api != nil {
			merged.api = l.api
		}
	}
	for _, key := range v.AllKeys() {
		if secretOf(key) == "" { // viper merges key by key, and a secret must stay with its user
			merged.values[key] = v.Get(key).(Value)
		}
	}
	s.mergeLogin(merged)
	return merged
}

// settings turns the layers into the settings in effect.
func (s *stack) settings() *Settings {
	merged := s.flatten()
	text := func(key string) string { return merged.values[key].Text }
	out := &Settings{
		Vhost: text("vhost"), Colour: text("colour"), ReadOnly: text("read_only") == "true",
		User: text("user"), APIUser: cmp.Or(text("api_user"), text("user")), External: text("auth") == "external",
		Notes: s.notes(merged), Warnings: s.warnings, values: merged.values,
	}
	if out.External {
		out.User = ""
	}
	out.Timeout, _ = time.ParseDuration(text("timeout")) // parse has checked it
	out.setAddresses(merged)
	if s.context != nil {
		out.Context, out.Conventions = s.context.name, s.context.conventions
		out.Schemas, out.Redact, out.Ignore = s.context.schemas, s.context.redact, s.context.ignore
		out.Values = append(out.Values, Value{"context", out.Context, s.contextSource})
	}
	for _, key := range keys {
		if v, ok := merged.values[key]; ok {
			if hidden(key) {
				v.Text = "(hidden)"
			}
			out.Values = append(out.Values, v)
		}
	}
	if s.context != nil {
		out.Values = append(out.Values, s.context.values(s.context.layer.name)...)
	}
	return out
}

// hidden reports whether a key's value must not be shown. A command may be "echo" and the password.
func hidden(key string) bool {
	return slices.Contains(secrets, key) || strings.HasSuffix(key, "_command")
}

// mergeLogin pairs each user with a password that was meant for that user.
func (s *stack) mergeLogin(merged *layer) {
	// The highest layer with a token or a password decides between the two.
	decides := slices.IndexFunc(s.layers, func(l *layer) bool {
		return l.has(secretForms("token")...) || l.has(secretForms("password")...)
	})
	if decides >= 0 && s.layers[decides].has(secretForms("token")...) {
		merged.copySecret("token", s.layers[decides], "token")
		merged.drop("user", "api_user")
		return
	}
	if api := merged.values["api_user"]; api.Text != "" {
		merged.set("user", api.Text, api.Source)
	}
	if decides >= 0 {
		implied := s.layers[decides].impliedUser
		merged.set("user", implied.Text, implied.Source)
	}
	if merged.values["auth"].Text != "external" {
		merged.set("user", "guest", byDefault)
	}
	user, apiUser := merged.values["user"].Text, merged.values["api_user"].Text
	for _, l := range s.layers {
		if cmp.Or(l.values["user"].Text, user) == user {
			merged.copySecret("password", l, "password")
		}
		if cmp.Or(l.values["api_user"].Text, apiUser) == apiUser {
			merged.copySecret("api_password", l, "api_password")
		}
	}
	if apiUser == user {
		merged.copySecret("password", merged, "api_password")
	}
	if user == "guest" && !merged.has(secretForms("password")...) {
		merged.set("password", "guest", byDefault)
	}
}

// copySecret takes a secret in whichever form another layer has it, unless l has it already.
func (l *layer) copySecret(secret string, from *layer, fromSecret string) {
	if l.has(secretForms(secret)...) {
		return
	}
	for i, key := range secretForms(fromSecret) {
		l.set(secretForms(secret)[i], from.values[key].Text, from.values[key].Source)
	}
}

// setAddresses derives a missing endpoint from the other. It also replaces the
// URLs as they were given, passwords and all, with those in effect.
func (s *Settings) setAddresses(merged *layer) {
	amqpSource, apiSource := merged.values["url"].Source, merged.values["api"].Source
	if !merged.hasAddress() {
		merged.amqp, _ = parseURLs("amqp://localhost", "amqp")
		amqpSource = byDefault
	}
	s.AMQP, s.API = texts(merged.amqp), texts(merged.api)
	if s.API == nil {
		s.API, s.APIGuessed, apiSource = guessAPI(merged.amqp), true, "guessed from url"
	}
	if s.AMQP == nil {
		s.AMQP, s.AMQPGuessed, amqpSource = guessAMQP(merged.api), true, "guessed from api"
	}
	merged.drop("url", "api")
	merged.set("url", strings.Join(s.AMQP, ","), amqpSource)
	merged.set("api", strings.Join(s.API, ","), apiSource)
}

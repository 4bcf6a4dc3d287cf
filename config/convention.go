package config

import (
	"errors"
	"strings"
)

var conventionKeys = []string{"name", "origin", "error", "error_type", "stack", "retries"}

// fields follows the order of conventionKeys.
func (c *Convention) fields() []*string {
	return []*string{&c.Name, &c.Origin, &c.Error, &c.ErrorType, &c.Stack, &c.Retries}
}

func parseConvention(table map[string]any) (c Convention, err error) {
	if err := checkKeys(table, conventionKeys); err != nil {
		return c, err
	}
	for i, field := range c.fields() {
		if value, ok := table[conventionKeys[i]]; ok {
			if *field, err = scalar(conventionKeys[i], value); err != nil {
				return c, err
			}
		}
	}
	if c == (Convention{Name: c.Name}) {
		return c, errors.New("an entry names no header or field\n  Give at least one of origin, error and retries")
	}
	return c, nil
}

func (c Convention) describe() string {
	var pairs []string
	for i, field := range c.fields() {
		if *field != "" {
			pairs = append(pairs, conventionKeys[i]+"="+*field)
		}
	}
	return strings.Join(pairs, " ")
}

package cmd

import (
	"errors"
	"regexp"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var urlPassword = regexp.MustCompile(`(?i)((?:amqp|http)s?://[^\s:/@]*):.*@`)

// hidePasswords is for an error that quotes the command line, where a URL may
// have landed in the wrong place.
func hidePasswords(text string) string { return urlPassword.ReplaceAllString(text, "$1:***@") }

// checkStrayURL turns down a URL with a password that stands in place of a
// name, which errors, plans and journals would go on to quote.
func checkStrayURL(c *cobra.Command, args []string) error {
	if c.Name() == cobra.ShellCompRequestCmd { // its arguments are a whole command line
		return nil
	}
	words := slices.Clone(args)
	c.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "url" && flag.Name != "api" {
			words = append(words, flag.Value.String())
		}
	})
	for _, word := range words {
		if at := urlPassword.FindStringIndex(word); at != nil && at[0] == 0 {
			return errors.New(hidePasswords(word) +
				" is in the wrong place: the broker's address goes in --url or --api")
		}
	}
	return nil
}

package broker

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bolthole-dev/bolthole/internal/problem"
	"github.com/bolthole-dev/bolthole/internal/safe"
)

const (
	worksWithoutAPI = "Without the API, commands that name a queue still work over AMQP."
	checkPrefix     = "Check the port and the path prefix (management.path_prefix) in --api."
	bypassProxy     = "Point --api at RabbitMQ's own port, through a tunnel if need be."
)

func (c *Client) explainNoAPI(failures, amqpFailures noneReachable) error {
	steps, answered := failures.steps(), c.learned.apiAnswered()
	timedOut := slices.ContainsFunc(failures, func(u *unreachable) bool { return u.timedOut })
	if answered && timedOut {
		// A busy API is no reason to go on without what it knows.
		return problem.New(problem.Failed, "the management API did not answer within %s: %w", c.opts.Timeout, failures).
			Then("Try again, or allow more with --timeout.")
	}
	for _, u := range failures {
		steps = append(steps, proxyStep(u.address))
	}
	cause, amqpDown := withKind(ErrNoAPI, "no management API at %s", failures), len(amqpFailures) > 0
	if c.opts.APIGuessed && !amqpDown {
		steps = append(steps, "That address is a guess; give the right one with --api or BOLTHOLE_API.")
	}
	if amqpDown {
		cause = withKind(ErrNoAPI, "cannot reach the broker at %s", slices.Concat(amqpFailures, failures))
		steps = append(amqpFailures.steps(), steps...)
	} else if !answered {
		if slices.ContainsFunc(failures, func(u *unreachable) bool { return u.noListener }) {
			steps = append(steps, "If the plugin is off:  rabbitmq-plugins enable rabbitmq_management")
		}
		steps = append(steps, worksWithoutAPI)
	}
	err := c.failure(cause, steps...)
	if timedOut {
		c.learned.apiTimeout.Store(&apiTimeout{err, amqpDown, time.Now().Add(c.opts.Timeout)})
	}
	return err
}

// proxyStep names the proxy, if any, that a variable left in a pod or a shell puts before an address.
func proxyStep(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: u})
	if proxy == nil {
		return ""
	}
	return fmt.Sprintf("%s_PROXY sends this through %s. To go direct, add %s to NO_PROXY.", strings.ToUpper(u.Scheme),
		proxy.Host, u.Hostname())
}

// WhyNoAPI says why the management API last could not be used, and what to do
// about that, for the refusal of a command that went on without it.
func (c *Client) WhyNoAPI() string {
	last := c.learned.noAPI.Load()
	if last == nil {
		return "Give the management API's address with --api."
	}
	steps := slices.DeleteFunc(slices.Clone(last.Next), func(step string) bool { return step == worksWithoutAPI })
	return "Cause: " + (&problem.Error{Cause: last.Cause, Next: steps}).Error()
}

func (c *Client) explainTransport(address string, err error) *unreachable {
	// net/http has no type for a reply that is not HTTP; it quotes the first bytes.
	switch text := err.Error(); {
	case strings.Contains(text, `malformed HTTP response "AMQP`):
		return &unreachable{
			address: address, cause: "this port speaks AMQP, not HTTP", next: "The management port is usually 15672.",
		}
	case strings.Contains(text, `malformed HTTP response "\x15\x03`):
		return &unreachable{address: address, cause: "this port wants TLS", next: "Use https:// in --api."}
	}
	return c.explainNetwork(address, err)
}

// explainReply names the cause of any reply but a JSON document with status 200.
func (c *Client) explainReply(address, what string, writes bool, resp *http.Response) error {
	var reply struct{ Error, Reason string }
	_ = json.NewDecoder(io.LimitReader(resp.Body, 1<<16)).Decode(&reply) // a proxy's page leaves it empty
	fromRabbit := reply.Error != "" && reply.Reason != ""
	status := fmt.Sprintf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	switch code := resp.StatusCode; {
	case code == http.StatusNotFound, code == http.StatusNotAcceptable: // the second for a path that no plugin serves
		return fmt.Errorf("%s: %w", what, ErrNotFound)
	case fromRabbit && (code == http.StatusUnauthorized || code == http.StatusForbidden):
		if writes {
			return c.explainRefusal(address, "change "+what, reply.Reason)
		}
		return c.explainRefusal(address, "read "+what, reply.Reason)
	case code == http.StatusInternalServerError:
		return withKind(errCrashed, "the management API answered %s for %s: %s", status, what,
			cmp.Or(reply.Reason, "see the broker's log"))
	case fromRabbit:
		return fmt.Errorf("the management API answered %s for %s: %s", status, what, reply.Reason)
	case code == http.StatusProxyAuthRequired:
		return &unreachable{
			address: address, cause: "the HTTP proxy wants a login",
			next: "Put it in the proxy's variable: http://USER:PASSWORD@HOST:PORT",
		}
	case code == http.StatusOK:
		return &unreachable{
			address: address, cause: "it answers with a web page, not JSON, as a proxy that wants a login does",
			next: bypassProxy,
		}
	case code >= http.StatusMultipleChoices && code < http.StatusBadRequest:
		to, _, _ := strings.Cut(resp.Header.Get("Location"), "?")
		return &unreachable{
			address: address, cause: "it redirects to " + to + ", as a proxy that wants a login or HTTPS does",
			next: bypassProxy,
		}
	}
	return &unreachable{address: address, cause: "something other than RabbitMQ answers " + status, next: bypassProxy}
}

// lacks words the absence of a tag, and how to grant it.
func (c *Client) lacks(tag string) (lack, next string) {
	if c.token() != "" {
		return "the token has no " + tag + " tag", "Add the scope rabbitmq.tag:" + tag + " to it."
	}
	user := c.opts.APIUser
	return fmt.Sprintf("user %q has no %s tag", user, tag),
		"Grant it (this replaces the user's tags):  " + safe.Command("rabbitmqctl", "set_user_tags", user, tag)
}

// LacksTag is the ErrForbidden of a deed that needs a tag.
func (c *Client) LacksTag(deed, tag string) error {
	lack, next := c.lacks(tag)
	return problem.New(problem.Failed, "%w", withKind(ErrForbidden, "cannot %s: %s", deed, lack)).Then("%s", next)
}

// explainRefusal tells RabbitMQ's refusals apart. All are status 401, so only the reason does.
func (c *Client) explainRefusal(address, deed, reason string) error {
	user := c.opts.APIUser
	switch reason {
	case "Not management user":
		lack, next := c.lacks("management")
		return c.failure(withKind(ErrNoAPI, "cannot use the management API: %s", lack), next, worksWithoutAPI)
	case "Not monitor user":
		return c.LacksTag(deed, "monitoring")
	case "Not administrator user":
		return c.LacksTag(deed, "administrator")
	case "User not authorised to access virtual host":
		return c.vhostClosed(user)
	case "User can only log in via localhost":
		return c.failure(withKind(ErrLogin, "%s lets user %q log in only from localhost", address, user), guestAdvice)
	case "HTTP access denied: basic auth disabled":
		return c.failure(withKind(ErrNoAPI, "the management API at %s takes only OAuth 2 tokens", address),
			"Give one with --token-file or BOLTHOLE_TOKEN.", worksWithoutAPI)
	case "User not authorised to access object":
		if strings.HasPrefix(deed, "change connections/") {
			return c.LacksTag("close another user's connection", "administrator")
		}
		return withKind(ErrForbidden, "cannot %s: %s", deed, reason)
	case "Access refused.":
		needed := "the configure permission on that name"
		if strings.HasPrefix(deed, "change bindings/") {
			needed = "the read permission on the exchange, or write on the queue"
		}
		return withKind(ErrForbidden, "cannot %s: user %q lacks %s", deed, user, needed)
	}
	return c.loginRefused(address, user)
}

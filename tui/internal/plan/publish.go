package plan

import (
	"context"
	"encoding/json"

	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/view"
	"github.com/bolthole-dev/bolthole/redrive"
	"github.com/bolthole-dev/bolthole/tui/internal/shell"
	"github.com/bolthole-dev/bolthole/tui/internal/widget"
)

// Publish asks for the body of a message, and opens the plan to send it.
func Publish(ui *shell.Shell, vhost string, m message.Message) {
	ui.Ask(&widget.Prompt{Label: "Body:", Hint: "of the one message to publish", Submit: func(body string) error {
		m.Body, m.DeliveryMode = []byte(body), message.Persistent
		m.ContentType = view.If(json.Valid(m.Body), "application/json")
		client := ui.Live.Client.InVhost(vhost)
		c := &change{Page: &Page{ui: ui, client: client, verb: "publish", about: "a typed message"}}
		c.options = []option{c.reason()}
		c.Prepare = func() Planner {
			req := redrive.Publish(m)
			req.Reason = c.req.Reason
			return func(ctx context.Context, _ func(redrive.Progress)) (Proposal, error) {
				p, err := redrive.Prepare(ctx, c.client, req)
				if err != nil {
					return Proposal{}, err
				}
				return propose(p), nil
			}
		}
		c.begin()
		return nil
	}}, "")
}

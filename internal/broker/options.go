package broker

// Options returns the client's settings, secrets included, for the demo's
// applications to log in with.
func (c *Client) Options() Options { return c.opts }

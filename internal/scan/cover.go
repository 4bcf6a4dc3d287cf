package scan

// Cover keeps a scan that has just begun to the first so many messages. A job that comes to a queue late uses it to
// leave alone what has arrived since the job began.
func (r *Reader) Cover(messages int) { r.depth = min(r.depth, messages) }

package readygate

import (
	"context"
	"net/http"
)

// Middleware answers 503 while the gate is closed. While it is open, it passes each request on, with a context that is
// also cancelled when the activation ends.
func (g *Gate) Middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		activation := g.Current()
		if activation == nil {
			writer.Header().Set("Retry-After", "1")
			writer.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		ctx, cancel := context.WithCancelCause(request.Context())
		defer cancel(nil)
		stop := context.AfterFunc(activation, func() { cancel(context.Cause(activation)) })
		defer stop()
		next.ServeHTTP(writer, request.WithContext(ctx))
	})
}

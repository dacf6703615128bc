// Runs the README's snippets, which clients/splice-readme puts in: readme SERVER SECURE_SERVER RIGHT_URL WRONG_URL
package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"readygate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	ctx, stop := context.WithCancel(context.Background())
	err := start(ctx, os.Args[1], func(context.Context) error {
		fmt.Println("served")
		stop()
		return nil
	})
	gate := must(secure(context.Background(), os.Args[2]))
	activation := must(gate.Wait(context.Background()))
	for _, url := range os.Args[3:] {
		pool := must(openPool(activation, url))
		switch _, err := pool.Exec(activation, "TABLE shop.orders"); {
		case err == nil:
			fmt.Println("pgx accepted")
		case errors.Is(err, readygate.ErrConnectionMismatch):
			fmt.Println("pgx refused")
		}
		pool.Close()
	}
	web := httptest.NewServer(guarded(gate, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	open := must(http.Get(web.URL)).StatusCode
	gate.Close()
	fmt.Println("net/http", open, must(http.Get(web.URL)).StatusCode)
	listen(context.Background(), gate, func(verdict readygate.Verdict) { fmt.Println("heard", verdict.Code) })
	must(0, err)
}

func start(ctx context.Context, server string, serve func(context.Context) error) error {
	// README
}

func openPool(activation *readygate.Activation, url string) (*pgxpool.Pool, error) {
	config := must(pgxpool.ParseConfig(url))
	// README
	return pool, err
}

func guarded(gate *readygate.Gate, routes http.Handler) http.Handler {
	// README
	return handler
}

func listen(ctx context.Context, gate *readygate.Gate, report func(readygate.Verdict)) {
	// README
}

func secure(ctx context.Context, server string) (*readygate.Gate, error) {
	// README
	return gate, err
}

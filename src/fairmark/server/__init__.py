"""The HTTP service. `app.create_app` builds it; `access`, `dispatch` and `signatures` work without Litestar."""

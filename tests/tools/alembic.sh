# shellcheck shell=bash disable=SC2034
label='Alembic 1.20.1' states=(rolled-back baseline)
pip_install "alembic==${label#* }" sqlalchemy==2.1.9

write() {
    # Not in sorted order, as generated ids are not.
    local ids=(None "'c41f7a09be52'" "'e8b3d5106f7c'" "'27a9c0e4d13b'")
    [ -e alembic.ini ] || alembic init migrations
    sed -i "s|^sqlalchemy.url.*|sqlalchemy.url = ${DATABASE_URL/:/+psycopg:}|" alembic.ini
    cat >"migrations/versions/$2.py" <<EOF
from alembic import op
revision, down_revision = ${ids[$1]}, ${ids[$1 - 1]}
def upgrade(): op.execute('$3')
def downgrade(): op.execute('$4')
EOF
}
alembic() { command alembic --quiet "$@"; }
up() { alembic upgrade head; }
down() { alembic downgrade -1; }
fake() { alembic stamp head; }

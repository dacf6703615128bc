# shellcheck shell=bash disable=SC2034
label='Django 5.2.20' states=(rolled-back baseline)
pip_install "django==${label#* }"

write() {
    local needs=''
    mkdir -p shop/migrations
    touch shop/{,migrations/}__init__.py
    [ "$1" = 1 ] || needs="('shop', '$(basename shop/migrations/000$(($1 - 1))_*.py .py)')"
    cat >"shop/migrations/000$1_$2.py" <<EOF
from django.db import migrations
class Migration(migrations.Migration):
    dependencies = [$needs]
    operations = [migrations.RunSQL('$3', '$4')]
EOF
    cat >settings.py <<EOF
INSTALLED_APPS = ['shop']
DATABASES = {'default': {'ENGINE': 'django.db.backends.postgresql', 'NAME': '$PGDATABASE'}}
EOF
}
migrate() { python -m django migrate --settings settings "$@"; }
up() { migrate; }
down() { migrate shop 0002; }
fake() { migrate --fake; }

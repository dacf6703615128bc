# shellcheck shell=bash disable=SC2034
debian_install ruby-activerecord ruby-pg
label="Rails (Active Record) $(ruby -r active_record -e 'puts ActiveRecord.version')" states=(rolled-back baseline)

write() {
    cat >"migrations/2024010${1}000000_$2.rb" <<EOF
class $(camel_case "$2") < ActiveRecord::Migration[6.1]
  def up; execute '$3'; end
  def down; execute '$4'; end
end
EOF
}
rails() {
    RAILS_ENV=production ruby -r active_record -e "ActiveRecord::Base.establish_connection
        ActiveRecord::Migrator.migrations_paths = ['migrations']
        context = ActiveRecord::Base.connection.migration_context
        $1"
}
up() { rails context.migrate; }
down() { rails context.rollback; }
# What loading schema.rb does.
fake() { rails 'ActiveRecord::Schema.define(version: 20240102000000) {}'; }

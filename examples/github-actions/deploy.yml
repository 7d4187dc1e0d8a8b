# Copy this to .github/workflows. The job holds no key of Google's: it trades GitHub's token for one.
name: Deploy
on: workflow_dispatch
permissions:
  contents: read
  id-token: write

jobs:
  deploy:
    runs-on: ubuntu-24.04
    env:
      IAPSSH_TUNNEL: native
    steps:
      - uses: actions/checkout@v4
      - uses: google-github-actions/auth@v2
        with:
          project_id: shop-prod
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: deployer@shop-prod.iam.gserviceaccount.com
      - name: Install iapssh
        env:
          ARCHIVE: ${{ vars.IAPSSH_ARCHIVE_URL }}
        run: |
          curl -fsSL "$ARCHIVE" | tar -xz -C "$RUNNER_TEMP" --one-top-level=iapssh --strip-components=1
          echo "$RUNNER_TEMP/iapssh/bin" >> "$GITHUB_PATH"
      - name: Run the playbook
        working-directory: examples/static-inventory
        run: |
          iapssh doctor --all
          ansible-playbook ../site.yml

name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: write
defaults:
  run:
    shell: bash
jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, name: x86_64-linux }
          - { runner: ubuntu-22.04-arm, name: aarch64-linux }
          - { runner: macos-latest, name: aarch64-macos }
          - { runner: windows-latest, name: x86_64-windows, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      NAME: ctsel-${{ github.ref_name }}-${{ matrix.name }}
      CTSEL: target/release/ctsel${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo test --locked
      - run: cargo build --locked --release
      - name: Pack
        run: |
          mkdir -p "$NAME/completions"
          cp "$CTSEL" README.md LICENSE CHANGELOG.md "$NAME"
          "$CTSEL" manual > "$NAME/ctsel.1"
          for shell in bash zsh fish powershell; do "$CTSEL" completions "$shell" > "$NAME/completions/ctsel.$shell"; done
          tar czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: ${{ env.NAME }}.tar.gz
  publish:
    needs: build
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" ./*.tar.gz --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

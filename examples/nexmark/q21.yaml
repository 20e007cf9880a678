# Add channel id: from the channel's name, or else from the URL.
#
#   riffle run q21.yaml bid.jsonl
steps:
  - set:
      name: lower(channel)
      channel_id: >-
        name == "apple" ? "0" : name == "google" ? "1" : name == "facebook" ? "2" : name == "baidu" ? "3" :
        extract(url, `(?:&|^)channel_id=([^&]*)`)
  - filter: channel_id != null
  - select: [auction, bidder, price, channel, channel_id]
tests:
  - name: a bid with neither is left out
    file: bid.jsonl
    want:
      - {channel: Apple, channel_id: "0"}
      - {channel: shop-7, channel_id: "77"}
      - {channel: Google, channel_id: "1"}
      - {channel: Apple, channel_id: "0"}
    summary: {rejected: 0}

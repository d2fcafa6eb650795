"""The Jinja template of the page in `report`.

It is a module because the workflow follows imports to see which rules must run again.
"""

PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>What earmark found</title>
<style>
  body { font: 16px/1.5 system-ui, sans-serif; color: #1c1e21; background: white;
         max-width: 66rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
  h2 { margin-top: 2.2rem; border-bottom: 1px solid #ddd }
  h3 { margin: 1.6rem 0 0 }
  h4 { margin: .5rem 0 .3rem; font-weight: normal; color: #555 }
  img { max-width: 100% }
  pre { white-space: pre-wrap; background: #f5f6f7; padding: .8rem }
  table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }
  th, td { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #eee }
  th:first-child, td:first-child { text-align: left; padding-left: 0 }
  .notes { background: #fff7e0; padding: .6rem .6rem .6rem 1.8rem }
  .finds { display: grid; grid-template-columns: repeat(auto-fill, minmax(11rem, 1fr)); gap: .7rem }
  figure { margin: 0; font-size: .75rem; line-height: 1.35; color: #555 }
  figure div { position: relative; border: 1px solid #ccc }
  figure img { display: block; width: 100%; height: 7rem }
  figure span { position: absolute; inset: 0; border: 2px solid #e8590c }
  figure b { color: #1c1e21; font-size: .9rem }
</style>
<h1>What earmark found</h1>
<p>{{ totals.events.sum() | counted(unit | lower) }} in {{ sites.recorded.sum() | span }} of audio:
{{ sites.recordings.sum() | counted("recording") }} from {{ sites | length | counted("site") }}
{%- if dates %}, {{ dates | unique | join(" to ") }}{% endif %}.</p>
{% if notes %}<ul class="notes">{% for note in notes %}<li>{{ note }}{% endfor %}</ul>{% endif %}
<table>
<tr><th>Class<th>{{ unit }}s<th>Per recorded hour<th>Total length<th>Recordings with it
{% for row in totals.itertuples() %}
<tr><td>{{ row.Index }}<td>{{ row.events | number }}
<td>{{ "{:,.1f}".format(3600 * row.events / row.recorded) }}
<td>{{ row.seconds | span }}<td>{{ row.recordings | number }}
{% endfor %}
</table>
{% if sites | length > 1 %}
<table>
<tr><th>Site<th>{{ unit }}s<th>Recordings<th>Audio
{% for row in sites.itertuples() %}
<tr><td>{{ row.Index }}<td>{{ row.events | number }}<td>{{ row.recordings | number }}
<td>{{ row.recorded | span }}
{% endfor %}
</table>
{% endif %}
<h2>Activity</h2>
{% if activity %}<img alt="Each class's events by hour and day" src="{{ activity }}">
{% else %}<p>No recording has a known start, so there is no picture by hour and day.</p>{% endif %}
<h2>The model</h2>
<p>The method is {{ method }}. This estimate comes from held-out training labels. Other places and
recorders may give other results, so look at the finds below.</p>
<pre>{{ estimate }}</pre>
<img alt="A spectrogram of each class" src="{{ templates }}">
<h2>Finds</h2>
<p>The box marks the event. If the least sure finds are mostly right, a lower threshold may find
more. If they are mostly wrong, raise it, or add them to the labels with <code>present</code> =
<code>no</code>.</p>
{% for name, kinds in finds.items() %}
<h3>{{ name }}</h3>
{% for cards in kinds %}{% if cards %}
<h4>{{ "Surest" if loop.first else "Least sure" }}</h4>
<div class="finds">
{% for card in cards %}
<figure title="{{ card.path }}">
{% if card.source %}
<div><img alt="The spectrogram of this find" src="{{ card.source }}"><span
style="left: {{ card.left }}; right: {{ card.right }}"></span></div>
{% endif %}
<figcaption><b>{{ "%.2f" % card.event.score }}</b>
{{ "%.3f" % card.event.onset }}–{{ "%.3f" % card.event.offset }} s, {{ card.remark }}<br>
{{ card.path.parent.name }}/<wbr>{{ card.path.name }}</figcaption>
</figure>
{% endfor %}
</div>
{% endif %}{% else %}<p>Nothing was found.</p>{% endfor %}
{% endfor %}
</html>
"""
